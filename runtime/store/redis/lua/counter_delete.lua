-- uses: counter batch
return deduplicate(function(keys, number, channel, _, kind)
    if not number then
        return -1
    end
    redis.call('del', keys[1], keys[2], unpack(keys, 4))
    if kind == 'latch' then
        publish(channel, '0')
    end
    return 0
end)
