-- uses: batch lock memory_limit queued_lock restoring_field

-- Returns nil if `holder` may have the lock, and otherwise the retry delay.
local function get_delay(queue, holder, client, fields, waiter_ttl)
    -- Only a hash with a mode can have a restoring field.
    local lock_ttl = fields[3] and get_lock_ttl(queue.lock) or redis.call('pttl', queue.lock)
    if lock_ttl == -2 then
        check_memory(queue.lock)
        if waiter_ttl ~= '0' then
            return get_turn_delay(queue, client)
        end
        dequeue_client(queue, client)
        return nil
    elseif lock_ttl == -1 or fields.err or fields[2] or fields[3] == 'read' then
        return get_retry_delay(queue.lock, holder, queue.waiting_writer, waiter_ttl,
                               queue.channel .. ':' .. client)
    end
    return lock_ttl + 2
end

return each_queued_lock(function(queue, holder, client, ttl, waiter_ttl)
    local key, reservation = queue.lock, client .. RESERVED_SUFFIX
    local fields = redis.pcall('hmget', key, reservation, holder, 'mode')
    local retry_delay = not fields[1] and get_delay(queue, holder, client, fields, waiter_ttl)
    if retry_delay then
        local index = waiter_ttl ~= '0' and enqueue_client(queue, client)
        return -(index and refresh_schedule(queue, index, retry_delay) or retry_delay)
    end
    if fields[2] then
        extend_ttl(key, ttl)
    else
        redis.call('hset', key, holder, '1', unpack(is_writer(holder) and {'mode', 'write'} or {}))
        redis.call('pexpire', key, ttl)
    end
    if fields[1] then
        redis.call('hdel', key, reservation, unpack(is_writer(holder) and {} or {'mode'}))
    end
    unblock_readers(queue.waiting_writer, holder)
    return 0
end)
