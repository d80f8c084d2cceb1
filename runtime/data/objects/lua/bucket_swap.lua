-- uses: batch bucket
return each(function(keys, expected, value, ttl)
    if redis.call('get', keys[1]) ~= expected then
        return 0
    end
    set_bucket(keys[1], value, ttl)
    return 1
end)
