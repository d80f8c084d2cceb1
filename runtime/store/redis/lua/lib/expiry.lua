-- A retry delay in milliseconds that is longer than any lease.
local FOREVER = 1e12

-- How long a free lock is left to a waiter that may be dead. A live one polls within 100 ms.
local ABSENT_WAITER_TTL_MS = 500

-- Writes even if the key lasts long enough, so that a following WAIT covers the grant.
local function extend_ttl(key, ttl)
    redis.call('pexpire', key, math.max(redis.call('pttl', key), tonumber(ttl)))
end

-- Milliseconds until an existing key has expired. Never 1, which means "blocked by readers".
local function get_expiry_delay(key)
    local ttl = redis.call('pttl', key)
    return ttl < 0 and FOREVER or ttl + 2
end
