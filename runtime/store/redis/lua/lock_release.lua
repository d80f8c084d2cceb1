-- uses: batch release

-- Redis deletes the hash with its last field.
local function remove(key, holder)
    redis.call('hdel', key, holder)
end

return each(function(keys, holder, channel, keep_ms)
    return release_exclusive(keys, holder, channel, keep_ms, '0', remove)
end)
