-- A delayed queue has two keys. The hash has `layout`, each item's payload under its id, and
-- "<id>:attempts" once it has been taken. The sorted set has the ids, by due time in microseconds.
local LAYOUT = 'locked-delayed-1'

-- Whether the queue exists. Raises if the name holds anything else.
local function check_queue_exists(items, due)
    local layout = redis.call('hget', items, 'layout')
    if layout == LAYOUT then
        return true
    end
    if redis.call('exists', items, due) == 0 then
        return false
    end
    if redis.call('exists', items) == 1 then
        error('INVALID the name holds something other than a delayed queue of this library', 0)
    end
    -- The sorted set remains if the queue was deleted or expired by its name alone.
    if redis.call('zcard', due) > 0 then
        redis.call('unlink', due)
    end
    return false
end

local function get_time_us()
    local time = redis.call('time')
    return time[1] * 1000000 + time[2]
end

local function format_score(microseconds)
    return string.format('%.0f', microseconds)
end
