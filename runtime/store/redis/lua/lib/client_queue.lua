-- uses: batch clock subscribers
-- The clients that wait for a name: a list of client ids in order of arrival. Each subscribes to
-- `queue.channel`, on which nothing is published, and to that name with its id appended.

-- How long a notified client has to claim its reservation.
local RESERVATION_MS = 200

-- Follows the client id in a reservation. No renewal, verification or release accepts such an id.
local RESERVED_SUFFIX = ':reserved'

-- One entry stands for all waiters that do not use the queue. Its turn lasts for OPEN_TURN_MS.
local UNQUEUED_ENTRY, OPEN_TURN_MS = '*', 10

-- Longer than the interval at which a waiter repeats its attempt.
local QUEUE_TTL_MS = 4000

-- A client that only polls leaves no trace, so a lock that is never free has an open turn at least
-- once per TURN_INTERVAL_MS. The long turn exceeds the 128 ms between attempts of a Java spin lock.
local TURN_INTERVAL_MS, LONG_TURN_INTERVAL_MS, LONG_TURN_MS = 500, 10000, 140

-- The value of `queue.open_turn` is the time of the next long turn. Its TTL is the schedule: a turn
-- is open while it exceeds this, and the next is due once it has fallen to QUEUE_TTL_MS.
local TURN_END_TTL_MS = TURN_INTERVAL_MS + QUEUE_TTL_MS

local function is_turn_due(schedule_ttl)
    return schedule_ttl >= 0 and schedule_ttl <= QUEUE_TTL_MS
end

local function begin_open_turn(queue)
    local long_turn_time, turn_ms = tonumber(redis.call('get', queue.open_turn)), OPEN_TURN_MS
    if long_turn_time and long_turn_time <= now() then
        long_turn_time, turn_ms = nil, LONG_TURN_MS
    end
    redis.call('set', queue.open_turn, long_turn_time or now() + LONG_TURN_INTERVAL_MS,
               'px', TURN_END_TTL_MS + turn_ms)
end

-- Returns the index of an entry that existed already, and otherwise false.
local function enqueue_client(queue, client)
    local index = redis.call('lpos', queue.key, client)
    if not index then
        redis.call('rpush', queue.key, client)
    end
    redis.call('pexpire', queue.key, QUEUE_TTL_MS)
    return index
end

-- For a client that repeats its attempt. Keeps a due turn from expiring during a long hold, and
-- returns the retry delay. A polling client publishes no release, so after an open turn the first
-- entries poll with a backoff.
local function refresh_schedule(queue, index, retry_delay)
    local schedule_ttl = redis.call('pttl', queue.open_turn)
    if is_turn_due(schedule_ttl) then
        redis.call('pexpire', queue.open_turn, QUEUE_TTL_MS)
    elseif schedule_ttl >= 0 and index <= 1 then
        local backoff_ms = math.floor((TURN_END_TTL_MS - schedule_ttl) / 2)
        return math.min(retry_delay, math.max(backoff_ms, OPEN_TURN_MS))
    end
    return retry_delay
end

-- The client id in an owner id.
local function get_client_id(owner_id)
    return (owner_id:match('^[^:]*'))
end

-- False if the client has no subscription, as after its process was killed.
local function notify_client(queue, entry)
    return publish(queue.channel .. ':' .. entry, '0') > 0
end

-- Another call of the client may have begun to wait under the entry, so the client is notified.
local function dequeue_client(queue, client)
    if redis.call('lrem', queue.key, 1, client) == 1 then
        notify_client(queue, client)
    end
end

-- Pops entries until one is `own_entry`, or a subscribed client for which
-- queue.reserve(id) succeeds. Returns that entry, or false if the queue is empty.
local function pop_next_entry(queue, own_entry)
    while true do
        local entry = redis.call('lpop', queue.key)
        if not entry or entry == own_entry then
            return entry
        elseif entry ~= UNQUEUED_ENTRY and notify_client(queue, entry) and
               queue.reserve(entry .. RESERVED_SUFFIX) then
            return entry
        end
    end
end

-- For a waiting client that finds the name available. Returns nil if it is that client's turn, and
-- otherwise the retry delay and whether the name was reserved for another client.
local function get_turn_delay(queue, client)
    local remaining_ms = redis.call('pttl', queue.open_turn) - TURN_END_TTL_MS
    if remaining_ms > 0 then
        return remaining_ms + 2, false
    end
    local entry = pop_next_entry(queue, client)
    return entry and entry ~= client and RESERVATION_MS + 2 or nil, true
end

-- After a release: whether it reserved the name for a client. If not, the caller publishes.
local function pass_turn(queue)
    local schedule_ttl = redis.call('pttl', queue.open_turn)
    local entry = is_turn_due(schedule_ttl) and UNQUEUED_ENTRY or
                  pop_next_entry(queue, UNQUEUED_ENTRY)
    if entry and entry ~= UNQUEUED_ENTRY then
        if schedule_ttl < 0 then
            redis.call('set', queue.open_turn, now() + LONG_TURN_INTERVAL_MS, 'px', TURN_END_TTL_MS)
        end
        if has_unqueued_waiters(queue) then
            enqueue_client(queue, UNQUEUED_ENTRY)
        end
        return true
    elseif entry and redis.call('exists', queue.key) == 1 then
        begin_open_turn(queue)
    elseif schedule_ttl >= 0 then
        redis.call('del', queue.open_turn)
    end
    return false
end
