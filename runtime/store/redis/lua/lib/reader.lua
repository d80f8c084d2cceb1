-- uses: clock expiry holder
-- A reader's lease is stored twice: as the TTL of its own key, which Redisson and earlier releases
-- read, and as its score in the sorted set `deadlines`, which a script can declare as one key.

-- Copies the TTL of `lease` to the reader's score.
local function record_deadline(lease, deadlines, reader)
    local ttl = math.max(redis.call('pttl', lease), 1)
    redis.call('zadd', deadlines, now() + ttl, reader)
    extend_ttl(deadlines, ttl)
end

-- If this owner holds the key exclusively, makes it a reader with the remaining TTL. A reader's
-- renewal and release do so too, because the request for it may have failed or been failed over.
local function downgrade(key, lease, deadlines, reader)
    local writer = reader .. ':write'
    local is_exclusive = has_holder(key, writer) or
                    (has_holder(key, reader) and redis.call('hget', key, 'mode') ~= 'read')
    if is_exclusive then
        extend_ttl(key, 1) -- after this first write, maxmemory does not fail the script
        redis.call('hset', key, 'mode', 'read', reader, '1')
        extend_ttl(key, 1) -- the first may have deleted the key, if its TTL passed meanwhile
        redis.call('set', lease, '1', 'px', math.max(redis.call('pttl', key), 1))
        record_deadline(lease, deadlines, reader)
        redis.call('hdel', key, writer)
    end
    return is_exclusive
end
