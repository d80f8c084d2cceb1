-- uses: batch lock queued_lock restoring_field
-- Replies 0 if it reserved the lock for the next client, and otherwise 1 more than the number of
-- notified subscribers.

-- A key of another type has replaced the lock.
local function remove_field(key, field)
    local reply = redis.pcall('hdel', key, field)
    if type(reply) == 'table' and not reply.err:find('WRONGTYPE') then
        error(reply)
    end
    return reply == 1
end

-- The message 1 wakes all of a Java client's readers.
local function publish_release(queue)
    return math.max(publish(queue.release_channels[1], '0'),
                    publish(queue.release_channels[2], '1'))
end

return each_queued_lock(function(queue, holder, client, leaves_queue)
    local was_held, was_reserved = remove_field(queue.lock, holder), false
    local was_restoring = not was_held and remove_restoring_field(queue.lock, holder)
    if leaves_queue == '1' then
        was_reserved = remove_field(queue.lock, client .. RESERVED_SUFFIX)
        dequeue_client(queue, client)
    end
    if unblock_readers(queue.waiting_writer, holder) or was_restoring then
        publish_release(queue)
    end
    if not was_held and not was_reserved then
        return -1
    end
    local field_count = redis.call('hlen', queue.lock)
    if field_count > 1 then -- the mode and a restoring field
        return 1
    elseif field_count == 1 then
        redis.call('del', queue.lock)
    end
    local reply = pass_turn(queue) and 0 or publish_release(queue) + 1
    return was_held and reply or -1
end)
