-- uses: batch record
-- Replies -1, and writes nothing, unless `holder` holds the name.
return each(function(keys, holder, age, client, description)
    if not is_holder(keys, holder) then
        return -1
    end
    local record = string.format('%d %s ', now() - age, client) .. description
    if redis.call('hset', keys[2], holder, record) == 1 and redis.call('hlen', keys[2]) > 1 then
        remove_stale_records(keys[2], function(other) return not is_holder(keys, other) end)
    end
    if redis.call('type', keys[3]).ok == 'hash' then
        local ttl = redis.call('pttl', keys[3])
        redis.call('pexpire', keys[2], ttl < 0 and FOREVER or ttl)
    else
        expire_with_permits(keys[2], keys[4])
    end
    return 0
end)
