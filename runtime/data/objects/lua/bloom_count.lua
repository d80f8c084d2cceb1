-- uses: batch bloom
return each(function(keys, header)
    check_header(keys[1], header)
    return redis.call('bitcount', keys[1], #header, -1)
end)
