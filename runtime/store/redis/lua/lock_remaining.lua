-- uses: batch expiry lock
-- Replies -1 for a free key, which a quorum counts as a rejection.
return each(function(keys)
    local ttl = redis.call('pttl', keys[1])
    if ttl == -2 or is_reserved(keys[1], get_lock_mode(keys[1])) then
        return -1
    end
    return ttl == -1 and FOREVER or math.max(ttl, 1)
end)
