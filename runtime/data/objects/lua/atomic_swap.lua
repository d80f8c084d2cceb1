-- uses: batch counter
return each(function(keys, expected, value)
    if get_counter(keys[1]) ~= expected then
        return 0
    end
    redis.call('set', keys[1], value, 'keepttl')
    return 1
end)
