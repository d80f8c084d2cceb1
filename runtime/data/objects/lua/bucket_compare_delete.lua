-- uses: batch
return each(function(keys, expected)
    return redis.call('get', keys[1]) == expected and redis.call('del', keys[1]) or 0
end)
