-- uses: batch expiry number
-- A latch at zero is absent, and so is one that the server lost. A rejected waiter therefore writes
-- a marker, which survives any library's count-down but not a loss of data. It holds a serial, so
-- that the marker of an earlier wait in an old snapshot confirms nothing.
-- The reply's magnitude is FOREVER - 1 if the marker was written or found, and otherwise FOREVER.
local function read_marker(key)
    return tonumber(redis.pcall('get', key))
end

-- A read-only user and a full server can still wait.
local function write_marker(key, serial, ttl)
    local value = string.format('%d', math.max(read_marker(key) or 0, serial))
    return redis.pcall('psetex', key, ttl, value).err == nil
end

return each(function(keys, min_serial, serial, ttl)
    if redis.call('exists', keys[1]) == 1 and read_counter('latch', keys[1], keys[2]) > 0 then
        return keys[3] and write_marker(keys[3], serial, ttl) and 1 - FOREVER or -FOREVER
    end
    local marker = keys[3] and min_serial ~= '0' and read_marker(keys[3])
    return marker and marker >= tonumber(min_serial) and FOREVER - 1 or FOREVER
end)
