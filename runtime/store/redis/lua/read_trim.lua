-- uses: batch clock reader_scan reader_ttl
-- Shortens a read lock's TTL to its longest lease. The keys are the lock, its `deadlines`, and any
-- number of lease keys. Returns the further lease keys that it needs for an exact result.
return each(function(keys, channel)
    local key, deadlines = keys[1], keys[2]
    if redis.call('hget', key, 'mode') ~= 'read' then
        return {}
    end
    local key_ttl = get_key_ttl(key)
    local max_ttl = scan_readers(key, deadlines, key_ttl)
    if max_ttl == 0 then
        redis.call('del', key, deadlines)
    elseif max_ttl < key_ttl then
        redis.call('zadd', deadlines, 'xx', now() + max_ttl, UNSCORED_READERS)
        redis.call('pexpire', key, max_ttl)
        redis.call('pexpire', deadlines, max_ttl)
    end
    if max_ttl < math.min(key_ttl, POLL_INTERVAL_MS) then
        publish(channel, '0')
    end
    return undeclared_keys
end)
