-- uses: batch bloom
-- The arguments after the header are those of BITFIELD.
return each(function(keys, header, ...)
    check_header(keys[1], header)
    for _, previous in ipairs(redis.call('bitfield', keys[1], ...)) do
        if previous == 0 then
            return 1
        end
    end
    return 0
end)
