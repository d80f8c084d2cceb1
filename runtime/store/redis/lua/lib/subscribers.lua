-- Whether one of `queue.release_channels` has more subscribers than `queue.channel`, to which every
-- client of the queue subscribes. A denied command counts as true.
local function has_unqueued_waiters(queue)
    local function has_more_subscribers(subcommand)
        local counts =
            redis.pcall('pubsub', subcommand, queue.channel, unpack(queue.release_channels))
        for i = 4, #counts, 2 do
            if counts[i] > counts[2] then
                return true
            end
        end
        return counts.err ~= nil
    end
    local is_sharded = ARGV[2] == '1' or ARGV[2]:sub(1, 1) == 's'
    return has_more_subscribers('numsub') or (is_sharded and has_more_subscribers('shardnumsub'))
end
