-- uses: batch holder lock fair_queue restoring_field

-- The serial number of `waiter`, if it belongs to the same client as `holder` and is even, which
-- means that the waiter uses the default lease.
local function get_successor_serial(waiter, holder)
    local client, serial = waiter:match('^(.*):(%d*[02468])$')
    return client == holder:match('^(.*):') and tonumber(serial)
end

-- Notifies the head of the queue or, if the queue is empty, the waiters of the other modes. Returns
-- the head.
local function notify_next(keys, channel, is_successor)
    local head = notify_live_head(keys, channel, nil, is_successor)
    if not head then
        publish(channel, '0')
    end
    return head
end

-- Dequeues a waiter. It may be the only one that a release notified, so the next is notified.
local function cancel_waiter(keys, waiter, channel)
    local key, queue = keys[1], keys[2]
    local was_head = redis.call('lindex', queue, 0) == waiter
    if not dequeue(keys, waiter) then
        return -1
    elseif redis.call('exists', key) == 0 then
        notify_next(keys, channel)
    elseif was_head then
        -- An expired head delays nobody yet, and may be about to refresh its entry.
        local head = redis.call('lindex', queue, 0)
        if head then
            notify_waiter(channel, head)
        else
            publish(channel, '0')
        end
    end
    return -1
end

return each(function(keys, holder, channel, keep_ms, successor_ttl)
    local key = keys[1]
    -- A successor has both the lock and its block on readers.
    if unblock_readers(keys[5], holder) then
        publish(channel, '0')
    end
    if not has_holder(key, holder) then
        if keep_ms == '0' and remove_restoring_field(key, holder) then
            notify_next(keys, channel)
        end
        return cancel_waiter(keys, holder, channel)
    end
    local successor
    local head = notify_next(keys, channel, function(waiter)
        successor = keep_ms == '0' and successor_ttl ~= '0' and get_successor_serial(waiter, holder)
        successor = successor and not has_restoring_field(key) and successor
        return successor
    end)
    if successor then
        replace_holder(key, holder, head, successor_ttl)
        dequeue(keys, head)
        return successor
    elseif keep_ms == '0' then
        redis.call('hdel', key, holder)
    else
        retain_lock(key, holder, get_restoring_ttl(key, keep_ms))
    end
    return 0
end)
