-- uses: batch holder release

local function remove(key, holder)
    if has_restoring_field(key) then
        redis.call('hdel', key, holder)
    else
        redis.call('del', key)
    end
end

-- The message 1 wakes all of a Java client's readers.
return each(function(keys, holder, channel, keep_ms)
    return release_exclusive(keys, holder, channel, keep_ms, '1', remove)
end)
