-- uses: cache cache_ticket
-- An entry with a stale_ttl outlives its ttl, so it is not in its own field, where a caller without
-- that option would read it. It has its own deadlines, and so does not fix the key's expiry.

-- The fields of the value, and of the ends of ttl and stale_ttl.
local function get_stale_fields(field)
    return '?value' .. field, '?ends' .. field
end

-- Returns the value, or false, and the milliseconds until its ttl ends. After that it is returned
-- only while one caller recomputes it.
local function read_stale_entry(key, field)
    local value_field, ends_field = get_stale_fields(field)
    local ttl_end, stale_end = (redis.call('hget', key, ends_field) or ''):match('^(%d+):(%d+)$')
    local now = get_time_ms()
    if not ttl_end or tonumber(stale_end) <= now then
        return false, 0
    end
    if tonumber(ttl_end) <= now then
        local token, deadline, state = read_ticket(key, field)
        if not token or tonumber(deadline) <= now or state == 'parallel' then
            return false, 0
        end
    end
    return redis.call('hget', key, value_field), math.max(ttl_end - now, 0)
end

local function store_stale_entry(key, field, ttl, stale_ttl, value)
    local value_field, ends_field = get_stale_fields(field)
    local ttl_end = get_time_ms() + ttl
    local ends = string.format('%.0f:%.0f', ttl_end, ttl_end + stale_ttl)
    if type(redis.pcall('hset', key, value_field, value, ends_field, ends)) ~= 'number' then
        return false
    end
    extend_expiry(key, ttl + stale_ttl)
    return true
end
