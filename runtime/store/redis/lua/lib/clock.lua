local time

-- The server's clock in milliseconds. Read once: the requests of one call are simultaneous.
local function now()
    if not time then
        local seconds, microseconds = unpack(redis.call('time'))
        time = seconds * 1000 + math.floor(microseconds / 1000)
    end
    return time
end
