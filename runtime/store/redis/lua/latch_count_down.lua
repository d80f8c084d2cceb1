-- uses: counter batch
-- Succeeds for an absent latch too, so that a duplicate cannot decrement a later latch.
return deduplicate(function(keys, count, channel)
    if count and count > 1 then
        redis.call('decr', keys[1])
    elseif count then
        redis.call('del', keys[1], keys[2])
        publish(channel, '0')
    end
    return 0
end)
