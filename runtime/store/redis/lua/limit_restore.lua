-- uses: batch limit_count number permits
-- The permits are in use, so they count even above the limit. Other holders keep theirs.
return each(function(keys, permit, ttl, limit, cost)
    local permits_key, count = keys[1], keys[2]
    read_counter('semaphore', count)
    remove_expired(permits_key)
    write_permits(permits_key, permit, cost, 'gt', get_expiry_time(ttl))
    write_count(keys, redis.call('pttl', count), limit - redis.call('zcard', permits_key),
                get_required_ttl(permits_key))
    return 0
end)
