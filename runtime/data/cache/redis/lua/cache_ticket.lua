-- uses: cache
-- A ticket permits storing one entry, and an eviction removes it. Its state is one of:
--   single      one caller computes
--   contended   other callers have seen the ticket
--   parallel    the latest result was not cacheable, so callers compute without waiting

-- Returns the token, deadline and state; nil if the ticket is absent or has another format.
local function read_ticket(key, field)
    return (redis.call('hget', key, '?' .. field) or ''):match('^(%d+):(%d+):(%a+)$')
end

-- Whether an entry or a writer determines the key's expiry, which must then never be extended.
local function has_fixed_expiry(key)
    for _, field in ipairs(redis.call('hkeys', key)) do
        if field == WRITERS or field:find('^=') then
            return true
        end
    end
    return false
end

local function extend_expiry(key, duration_ms)
    if redis.call('pttl', key) < duration_ms and not has_fixed_expiry(key) then
        redis.call('pexpire', key, string.format('%.0f', duration_ms))
    end
end

local function write_ticket(key, field, token, lease_ms, state)
    local deadline = get_time_ms() + lease_ms
    redis.call('hset', key, '?' .. field, token .. ':' .. deadline .. ':' .. state)
    extend_expiry(key, lease_ms)
end
