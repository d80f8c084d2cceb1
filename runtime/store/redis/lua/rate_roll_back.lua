-- uses: batch counted_queue rate_window
-- Rolls back the grant of a call that failed later, or its client's position in the queue.
return each(function(keys, id, cost, channel)
    if channel and keys[4] then
        open_counted_queue(keys[4]).leave(0, channel)
    end
    if redis.call('zrem', keys[3], encode_grant(id, cost + 0)) == 0 then
        return -1
    elseif redis.call('exists', keys[2]) == 1 then
        redis.call('incrby', keys[2], cost)
    end
    return 0
end)
