-- uses: clock expiry reader

-- Adds `reader` to a key that is absent or, with `is_held`, has other readers.
local function grant_read(keys, reader, ttl, is_held)
    local key, lease, deadlines = keys[1], keys[2], keys[3]
    redis.call('hset', key, 'mode', 'read', reader, '1')
    if not redis.call('set', lease, '1', 'px', ttl, 'nx') then
        extend_ttl(lease, ttl)
    elseif not is_held then
        -- No other lease needs a longer TTL, so none is read.
        redis.call('zadd', deadlines, now() + ttl, reader)
        redis.call('pexpire', deadlines, ttl)
        redis.call('pexpire', key, ttl)
        return 0
    end
    record_deadline(lease, deadlines, reader)
    extend_ttl(key, ttl)
    return 0
end
