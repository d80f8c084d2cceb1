-- uses: batch delayed
-- Postpones an item if it has been taken exactly `attempt` times. Returns how many times it has
-- been taken, or -1 if the queue does not have it.
local now = get_time_us()

return each(function(keys, id, attempt, redeliver_ms)
    local items, due = keys[1], keys[2]
    if not check_queue_exists(items, due) or not redis.call('zscore', due, id) then
        return -1
    end
    local attempt_count = redis.call('hget', items, id .. ':attempts') or '0'
    if attempt_count == attempt then
        -- A full server refuses only a script's first write, and consumers must still drain it.
        redis.call('hdel', items, '')
        -- WAIT covers an earlier, unacknowledged extension only if this one writes too.
        redis.call('hset', items, 'layout', LAYOUT)
        redis.call('zadd', due, 'gt', format_score(now + redeliver_ms * 1000), id)
    end
    return tonumber(attempt_count)
end)
