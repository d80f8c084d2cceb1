-- uses: cache cache_ticket cache_stale cache_server
-- The lookup of a caller that has a stale_ttl or cannot identify the server. Writes nothing.
-- Replies {value or nil, its run id unless checked here, milliseconds until its ttl ends}.
local key, field = KEYS[1], ARGV[1]
local has_stale_ttl, is_server_hidden = ARGV[2] ~= '0', ARGV[3] == '1'

local value, stored_run_id = unpack(redis.call('hmget', key, field, SERVER))
local ttl = redis.call('pttl', key)
if not value and has_stale_ttl then
    local own_ttl
    value, own_ttl = read_stale_entry(key, field)
    ttl = math.min(ttl, own_ttl)
end
local run_id = is_server_hidden and value and stored_run_id and read_run_id()
if run_id then
    return {run_id == stored_run_id and value, false, ttl}
end
return {value, stored_run_id, ttl}
