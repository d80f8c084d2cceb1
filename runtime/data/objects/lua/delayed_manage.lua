-- uses: batch delayed
-- Runs a command, if one is given, on both keys. Returns the number of items before that.
return each(function(keys, ...)
    if not check_queue_exists(keys[1], keys[2]) then
        return 0
    end
    local size, command = redis.call('zcard', keys[2]), ...
    if command then
        -- The sorted set goes last, so that it never expires before the hash.
        redis.call(command, keys[1], select(2, ...))
        redis.call(command, keys[2], select(2, ...))
    end
    return size
end)
