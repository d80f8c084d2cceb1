-- uses: batch counted_queue counted_release permits
-- Replies 0 if the release notified only the queue, and else 1 more than the notified subscribers.
-- `leaving_channel` is the client's if it leaves the queue.
return each(function(keys, permit, release_channel, cost, limit, leaving_channel)
    local permits_key, queue_key = keys[1], keys[3]
    if leaving_channel and queue_key then
        open_counted_queue(queue_key).leave(0, leaving_channel)
    end
    return release_permit(keys[2], permits_key, permit, release_channel, cost, function(_, count)
        if queue_key and redis.call('exists', queue_key) == 1 then
            local free = limit - redis.call('zcount', permits_key, now() + 1, '+inf')
            if pass_permits(queue_key, free, limit + 0, release_channel) then
                return 0
            end
        end
        return publish(release_channel, count) + 1
    end)
end)
