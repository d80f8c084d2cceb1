-- uses: batch clock expiry subscribers
-- The clients that wait for permits, or for units of a rate, in order of arrival. A request is
-- accepted only if its amount is free after those of the waiters before it. Nothing is taken for a
-- waiter, so the counts are those that Redisson expects.
--
-- The queue is a sorted set. A waiter's member is "amount:limit:deadline:state:id", and its score
-- is its position. The member "id" has minus that score. An id is a tag, a colon and the channel
-- that notifies the waiter. The states are:
--   waiting    its amount is withheld from later requests, except those with a higher limit
--   oversized  it may never fit, or lets later requests go first, so nothing is withheld until it
--              fits
--   notified   it fits, and has until its deadline to acquire

-- While its slot migrates, a script may be called without the queue's key, and then ignores it.

-- The functions are created only when a script needs them, which an uncontended call does not.
local function open_counted_queue(key)
    local TURN_MS, UNQUEUED_TURN_MS, UNQUEUED_TTL_MS, PAGE_SIZE = 200, 10, 4000, 8
    local is_sharded = ARGV[2] == '1' or ARGV[2]:sub(1, 1) == 's'
    local UNQUEUED_TAG, queue = 'unqueued', {}

    local function parse_waiter(member, position)
        local amount, limit, deadline, state, id, tag, channel =
            member:match('^(%d+):(%d+):(%d+):(%a+):((%w+):(.*))$')
        return {amount = amount + 0, limit = limit + 0, deadline = deadline + 0, state = state,
                id = id, tag = tag, channel = channel, member = member, position = position + 0}
    end

    local function read_waiters(first_position, count)
        local reply, waiters = redis.call('zrangebyscore', key, first_position, '+inf',
                                          'withscores', 'limit', 0, count), {}
        for i = 1, #reply, 2 do
            waiters[#waiters + 1] = parse_waiter(reply[i], reply[i + 1])
        end
        return waiters
    end

    local function find_waiter(id)
        local score = redis.call('zscore', key, id)
        return score and read_waiters(-score, 1)[1]
    end

    local function write_waiter(waiter, state, ttl)
        local member = string.format('%d:%d:%.0f:%s:', waiter.amount, waiter.limit, now() + ttl,
                                     state) .. waiter.id
        if waiter.member then
            redis.call('zrem', key, waiter.member)
        end
        redis.call('zadd', key, waiter.position, member, -waiter.position, waiter.id)
        waiter.state, waiter.deadline = state, now() + ttl
    end

    local function remove_waiter(waiter)
        redis.call('zrem', key, waiter.member, waiter.id)
    end

    -- A denied command counts as true.
    local function has_subscriber(subcommand, channel)
        return redis.pcall('pubsub', subcommand, channel)[2] ~= 0
    end

    -- Gives the waiter its turn if it fits in `free`. False if it is dead or has missed its turn.
    local function update_waiter(waiter, free)
        local expires = waiter.tag ~= UNQUEUED_TAG or waiter.state == 'notified'
        if expires and waiter.deadline <= now() then
            return false
        elseif waiter.state == 'notified' then
            return true
        elseif waiter.amount > free then
            return has_subscriber('numsub', waiter.channel) or
                   (is_sharded and has_subscriber('shardnumsub', waiter.channel))
        elseif publish(waiter.channel, free) == 0 then
            return false
        end
        write_waiter(waiter, 'notified',
                     waiter.tag == UNQUEUED_TAG and UNQUEUED_TURN_MS or TURN_MS)
        return true
    end

    -- Notifies the waiters before `own_id` that fit in `free`, which is relative to `limit`.
    -- Returns the amount that is withheld for them, and the delay until the first is removed. It
    -- stops counting once nothing is left, unless it has counted fewer than `min_count` waiters.
    -- With `takes_withheld`, only the waiters that fit count.
    function queue.serve(free, limit, own_id, min_count, takes_withheld)
        local withheld, delay, position, count = 0, FOREVER, 1, 0
        repeat
            local is_done = withheld >= free and not min_count
            local waiters = is_done and {} or read_waiters(position, PAGE_SIZE)
            for _, waiter in ipairs(waiters) do
                if waiter.id == own_id or (withheld >= free and count >= (min_count or 0)) then
                    return withheld, delay
                elseif not update_waiter(waiter, free - withheld + waiter.limit - limit) then
                    remove_waiter(waiter)
                elseif waiter.state == 'notified' or
                       (waiter.state == 'waiting' and waiter.limit >= limit and
                        not takes_withheld) then
                    withheld, count = withheld + waiter.amount, count + 1
                    if waiter.deadline > now() then
                        delay = math.min(delay, waiter.deadline - now() + 1)
                    end
                end
                position = waiter.position + 1
            end
        until #waiters < PAGE_SIZE
        return withheld, delay
    end

    -- Adds `waiter` (id, amount, limit, is_oversized), at the position of `stored` if there is one.
    local function put_waiter(waiter, stored, ttl)
        waiter.member = stored and stored.member
        waiter.position = stored and stored.position or
                          (redis.call('zrange', key, -1, -1, 'withscores')[2] or 0) + 1
        write_waiter(waiter, waiter.is_oversized and 'oversized' or 'waiting', ttl)
        extend_ttl(key, ttl)
    end

    -- Adds the entry that stands for all waiters which do not use the queue.
    function queue.put_unqueued(release_channel, limit)
        local id = UNQUEUED_TAG .. ':' .. release_channel
        if not redis.call('zscore', key, id) then
            put_waiter({id = id, amount = 1, limit = limit}, nil, UNQUEUED_TTL_MS)
        end
    end

    -- The attempt of the next waiter passes on what was withheld. Another call of the client may
    -- have begun to wait under the entry, so the client is notified too.
    function queue.leave(tag, channel)
        local waiter = find_waiter(tag .. ':' .. channel)
        if waiter then
            remove_waiter(waiter)
            publish(waiter.channel, 0)
            local successor = read_waiters(waiter.position, 1)[1]
            while successor and publish(successor.channel, 1) == 0 do
                remove_waiter(successor)
                successor = read_waiters(waiter.position, 1)[1]
            end
        end
    end

    -- Redisson's waiters would take the permits that are withheld, so a large amount would never
    -- fit and would block the queue. A rate has no release channel, and so has no such waiters.
    local function has_unqueued_competitors(request)
        local queue_channel = request.id:match('^%w+:(.*):')
        local release_channel = queue_channel:gsub('^redisson_client_queue:', 'redisson_sc:')
        return has_unqueued_waiters({channel = queue_channel, release_channels = {release_channel}})
    end

    -- Decides a request (amount, limit, and optionally id, ttl, overtakes, is_oversized,
    -- min_count, takes_withheld), and enqueues a rejected one that has a ttl. Returns what is left
    -- for later requests, which is negative for a rejection, and then the delay of serve().
    function queue.admit(request, free)
        local own = request.id and find_waiter(request.id)
        local has_turn = own and own.state == 'notified' and own.deadline > now() and
                         own.amount == request.amount
        local withheld, delay = 0, FOREVER
        if not has_turn and not request.overtakes then
            withheld, delay = queue.serve(free, request.limit, request.id, request.min_count,
                                          request.takes_withheld)
        end
        local left = free - withheld - request.amount
        if left < 0 and request.id and request.ttl > 0 then
            request.is_oversized = request.is_oversized or
                                   (request.amount > 1 and has_unqueued_competitors(request))
            put_waiter(request, own, request.ttl)
        elseif left >= 0 and own then
            remove_waiter(own)
            left = free - request.amount
            if has_turn then
                return left > 0 and redis.call('exists', key) == 0 and left or 0
            end
            return math.max(left - queue.serve(left, request.limit), 0)
        end
        return left, delay
    end

    return queue
end

-- The request for admit(). Without `channel`, it has no position.
local function make_queue_request(amount, limit, tag, ttl, overtakes, channel)
    return {amount = amount + 0, limit = limit + 0, ttl = tonumber(ttl),
            overtakes = overtakes == '1', id = channel and tag .. ':' .. channel}
end
