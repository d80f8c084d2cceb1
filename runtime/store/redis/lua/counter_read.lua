-- uses: batch clock number
-- Expired permits count as free, though only an acquisition returns them.
return each(function(keys, kind)
    local number = read_counter(kind, keys[1], keys[2])
    return number and number + redis.call('zcount', keys[4], 0, now()) or 0
end)
