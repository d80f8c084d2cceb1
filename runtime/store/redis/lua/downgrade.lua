-- uses: batch holder reader
return each(function(keys, reader, channel)
    if downgrade(keys[1], keys[2], keys[3], reader) then
        publish(channel, '1')
    end
    return has_holder(keys[1], reader) and 0 or -1
end)
