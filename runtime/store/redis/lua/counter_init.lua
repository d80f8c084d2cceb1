-- uses: counter batch
return deduplicate(function(keys, number, channel, amount, kind)
    -- The capacity tells which waiters can ever fit. The creator may have been Redisson.
    if kind == 'semaphore' and not number then
        redis.call('set', keys[4], amount)
    elseif kind == 'semaphore' then
        redis.call('set', keys[4], amount, 'nx')
    end
    if number then
        return -1
    end
    redis.call('set', keys[1], amount)
    if kind == 'latch' then
        -- Java deletes a finished latch but not its kind marker, so the marker expires.
        redis.call('set', keys[2], kind, 'px', 86400000)
        publish(channel, '1')
    else
        redis.call('set', keys[2], kind)
        publish(channel, amount)
    end
    return 0
end)
