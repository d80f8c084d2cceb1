-- uses: batch counted_queue subscribers

-- After a release on a name that has a queue: notifies the waiters that fit in `free`. Those of
-- Redisson and of version 0.1 subscribe only to `release_channel`, and share one position in the
-- queue. Returns false if the caller must publish on that channel.
local function pass_permits(key, free, limit, release_channel)
    local queue = open_counted_queue(key)
    local withheld = queue.serve(free, limit)
    if withheld == 0 and redis.call('exists', key) == 0 then
        return false
    end
    local queue_channel = release_channel:gsub('^redisson_sc:', 'redisson_client_queue:')
    local channels = {channel = queue_channel, release_channels = {release_channel}}
    if not has_unqueued_waiters(channels) then
        return true
    elseif withheld < free then
        return false
    end
    queue.put_unqueued(release_channel, limit)
    return true
end

-- Tells the waiters of a semaphore that it has `free` permits.
local function announce_permits(key, free, release_channel)
    if not (key and redis.call('exists', key) == 1 and
            pass_permits(key, free, 0, release_channel)) then
        publish(release_channel, free)
    end
    return 0
end
