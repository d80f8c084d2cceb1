-- uses: batch
return each(function(keys, field, expected, value)
    if redis.call('hget', keys[1], field) ~= expected then
        return 0
    end
    redis.call('hset', keys[1], field, value)
    return 1
end)
