-- uses: batch delayed
return each(function(keys, id)
    local items, due = keys[1], keys[2]
    if not check_queue_exists(items, due) or redis.call('zrem', due, id) == 0 then
        -- WAIT covers an earlier, unacknowledged removal only if this one writes too.
        redis.pcall('zadd', due, '0', id)
        redis.pcall('zrem', due, id)
        return 0
    end
    redis.call('hdel', items, id, id .. ':attempts')
    if redis.call('hlen', items) == 1 then
        redis.call('del', items)
    end
    return 1
end)
