-- uses: cache cache_ticket cache_stale cache_server
-- Replies {ENTRY, value}, {COMPUTE, token} or {WAIT, token of the running computation}.
local ENTRY, COMPUTE, WAIT = 0, 1, 2
local key, field, new_token = KEYS[1], ARGV[1], ARGV[2]
local lease_ms, is_server_hidden = tonumber(ARGV[3]), ARGV[8] == '1'
local run_id = is_server_hidden and read_run_id() or ARGV[4]
local may_wait, discards_entry, has_stale_ttl = ARGV[5] == '1', ARGV[6] == '1', ARGV[7] ~= '0'

check_is_cache(key)
if run_id ~= '0' and (redis.call('hget', key, SERVER) or run_id) ~= run_id then
    reset_key(key, '', 0)
end
if discards_entry then
    redis.call('hdel', key, field, get_stale_fields(field))
end
local entry = redis.call('hget', key, field) or (has_stale_ttl and read_stale_entry(key, field))
if entry then
    return {ENTRY, entry}
end

local token, deadline, state = read_ticket(key, field)
if not token or tonumber(deadline) <= get_time_ms() then
    write_ticket(key, field, new_token, lease_ms, 'single')
    if run_id ~= '0' then
        redis.call('hset', key, SERVER, run_id)
    end
    return {COMPUTE, new_token}
end
-- A caller that does not wait shares the token, so whichever computation ends first is stored.
if state == 'parallel' or not may_wait then
    write_ticket(key, field, token, lease_ms, state == 'single' and 'contended' or state)
    return {COMPUTE, token}
end
if state == 'single' then
    redis.call('hset', key, '?' .. field, token .. ':' .. deadline .. ':contended')
end
return {WAIT, token}
