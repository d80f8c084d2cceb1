-- The number of subscribers of a channel on this server; nil if the command is denied.
local function count_subscribers(channel)
    return redis.pcall('pubsub', 'numsub', channel)[2]
end

local function has_subscriber(channel)
    return (count_subscribers(channel) or 0) > 0
end
