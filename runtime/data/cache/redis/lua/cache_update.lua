-- uses: cache cache_ticket cache_stale
-- Renews or ends a computation. Replies 0 if its ticket was evicted or replaced.
local key, action, field, token, lease_ms = KEYS[1], ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])

local function store_entry(ttl, stale_ttl, value)
    if stale_ttl ~= '0' then
        return store_stale_entry(key, field, ttl, stale_ttl, value)
    end
    -- The fields share one expiry, so it is the earliest that any entry needs.
    local shortens = redis.call('pttl', key) > tonumber(ttl)
    if shortens and redis.call('hexists', key, WRITERS) == 1 then
        return false -- the writers' leases would expire with the entry
    end
    local sets_expiry = shortens or not has_fixed_expiry(key)
    if type(redis.pcall('hset', key, field, value)) ~= 'number' then
        return false
    end
    if sets_expiry then
        redis.call('pexpire', key, ttl)
    end
    return true
end

local stored_token, _, state = read_ticket(key, field)
if stored_token ~= token then
    return 0
end
if action == 'renew' then
    write_ticket(key, field, token, lease_ms, state)
    return 1
end
local is_uncacheable = action == 'exclude'
    or (action == 'store' and not store_entry(ARGV[5], ARGV[6], ARGV[7]))
redis.call('hdel', key, '?' .. field)
if is_uncacheable and state ~= 'single' then
    write_ticket(key, field, token, lease_ms, 'parallel')
elseif redis.call('hlen', key) == 1 then
    redis.call('hdel', key, SERVER)
end
return 1
