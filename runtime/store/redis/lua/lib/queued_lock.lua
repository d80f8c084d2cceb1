-- uses: batch client_queue

local function is_writer(holder)
    return holder:sub(-6) == ':write'
end

-- Calls run(queue, holder, client, ...) for each request. Only a request that blocks readers has
-- the waiting_writer key.
local function each_queued_lock(run)
    return each(function(keys, holder, queue_channel, lock_channel, read_write_channel, ...)
        local queue = {lock = keys[1], key = keys[2], open_turn = keys[3], waiting_writer = keys[4],
                       channel = queue_channel,
                       release_channels = {lock_channel, read_write_channel}}
        function queue.reserve(field)
            redis.call('hset', queue.lock, 'mode', 'write', field, '1') -- the mode excludes readers
            redis.call('pexpire', queue.lock, RESERVATION_MS)
            return true
        end
        return run(queue, holder, get_client_id(holder), ...)
    end)
end
