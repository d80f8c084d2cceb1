-- uses: batch clock memory_limit subscriber_count
-- A fair lock's waiters. keys[2] is a list in order of arrival. keys[3] and keys[4] are sorted sets
-- of expiry times: Redisson up to 4.8 and earlier releases know only `deadlines`, and `liveness`
-- overrides it for the waiters that it has.

-- The requests of one call share the work on the TTL of a queue's keys. `joined_queue` expires at
-- `joined_deadline`, and has lost no waiter since. That of `checked_queue` covers all its waiters.
local joined_queue, joined_deadline, checked_queue

-- A client of this library has one channel for all its waiters, whose messages are serial numbers.
-- Returns nil for a waiter of Java.
local function get_client_channel(channel, waiter)
    local client, serial = waiter:match('^(.*/%x+):(%d+)$')
    return client and channel .. ':' .. client, serial
end

-- Rounds up to an odd or an even number.
local function set_parity(number, is_odd)
    return number + (number + (is_odd and 1 or 0)) % 2
end

-- The score in `liveness` is odd if the waiter's client channel had a subscriber at its latest
-- attempt. The waiter then counts as dead once that channel has none.
local function has_subscribed_bit(score)
    return score and score % 2 == 1
end

-- Returns whether the waiter has a subscription, and if not, whether it is dead.
local function notify_waiter(channel, waiter, liveness_score)
    local client_channel, serial = get_client_channel(channel, waiter)
    if client_channel and publish(client_channel, serial) > 0 or
       publish(channel .. ':' .. waiter, '0') > 0 then
        return true
    end
    return false, client_channel and has_subscribed_bit(liveness_score) and
                  count_subscribers(client_channel) == 0
end

-- Notifies the first live waiter, and removes the expired and dead ones before it. Returns it, its
-- deadline, and whether it has a subscription. `requester` sent this request, so it is live.
-- Neither it nor a waiter for which `is_successor` holds is notified.
local function notify_live_head(keys, channel, requester, is_successor)
    local queue, deadlines, liveness = keys[2], keys[3], keys[4]
    while true do
        local head = redis.call('lindex', queue, 0)
        if not head or head == requester then
            return head
        end
        local score = tonumber(redis.call('zscore', liveness, head))
        local deadline = score or tonumber(redis.call('zscore', deadlines, head)) or 0
        if deadline > now() then
            if is_successor and is_successor(head) then
                return head
            end
            local was_notified, is_dead = notify_waiter(channel, head, score)
            if not is_dead then
                return head, deadline, was_notified
            end
        end
        if requester then
            check_memory(keys[1])
        end
        joined_queue = nil
        redis.call('lpop', queue)
        redis.call('zrem', deadlines, head)
        redis.call('zrem', liveness, head)
    end
end

local function get_latest_deadline(keys)
    return tonumber(redis.call('zrange', keys[3], -1, -1, 'withscores')[2]) or 0
end

local function set_queue_expiry(keys, deadline)
    for i = 2, 4 do
        redis.call('pexpireat', keys[i], deadline)
    end
end

local function dequeue(keys, waiter)
    local queue, deadlines, liveness = keys[2], keys[3], keys[4]
    if redis.call('zrem', deadlines, waiter) == 0 then
        return false
    end
    redis.call('zrem', liveness, waiter)
    redis.call('lrem', queue, 1, waiter)
    joined_queue = nil
    -- Java does not extend the TTL when it joins the queue.
    local ttl = queue ~= checked_queue and redis.call('pttl', queue) or -1
    local latest = ttl >= 0 and get_latest_deadline(keys)
    if latest and latest > now() + ttl + 1 then
        set_queue_expiry(keys, latest)
    end
    checked_queue = queue
    return true
end

-- Appends the waiter, or extends its deadline. A grant to Java subtracts its wait time from every
-- later score in `deadlines`, so a new waiter starts from the latest one there. The keys expire at
-- the last deadline. Returns true if a subscribed waiter was appended after another.
local function enqueue(keys, waiter, waiter_ttl, is_subscribed)
    local queue, deadlines, liveness = keys[2], keys[3], keys[4]
    local deadline = set_parity(now() + waiter_ttl, is_subscribed)
    local known_deadline = queue == joined_queue and joined_deadline
    local latest = math.max(known_deadline or get_latest_deadline(keys), deadline)
    local previous
    if redis.call('zadd', deadlines, 'nx', latest, waiter) == 1 then
        previous = is_subscribed and redis.call('lindex', queue, -1)
        redis.call('rpush', queue, waiter)
    else
        redis.call('zadd', deadlines, 'gt', deadline, waiter)
    end
    redis.call('zadd', liveness, deadline, waiter)
    if latest ~= known_deadline then
        set_queue_expiry(keys, latest)
    end
    joined_queue, joined_deadline = queue, latest
    return previous and get_client_channel('', previous) and
           has_subscribed_bit(tonumber(redis.call('zscore', liveness, previous)))
end
