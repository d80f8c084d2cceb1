-- uses: cache
-- The running EVICTS(all=true) bodies: a sorted set, scored by the end of each lease. A member is
-- the writer's id, and ' size:text' for each of its patterns.
local key, action = KEYS[1], ARGV[1]
local MAX_LISTED_WRITERS = 16
local now = get_time_ms()

-- A lease_ms of 0 removes the writer.
local function set_lease(member, lease_ms)
    -- ZREM goes first, because a full server refuses only a script's first write.
    redis.call('zrem', key, member)
    return lease_ms > 0 and redis.call('zadd', key, now + lease_ms, member) or 0
end

local function append_patterns(reply, member)
    local _, last, size = member:find('^%d+ (%d+):')
    while size do
        reply[#reply + 1] = member:sub(last + 1, last + size)
        _, last, size = member:find('^ (%d+):', last + size + 1)
    end
end

-- Replies {now, milliseconds until the next lease ends or -1, each pattern whose lease has ended}.
local function list_abandoned()
    local running = redis.call('zrangebyscore', key, now + 1, '+inf', 'withscores', 'limit', 0, 1)
    local reply = {now, running[2] and running[2] - now or -1}
    local members = redis.call('zrangebyscore', key, 0, now, 'limit', 0, MAX_LISTED_WRITERS + 1)
    if #members > MAX_LISTED_WRITERS then
        reply[3] = '%s'
        return reply
    end
    for _, member in ipairs(members) do
        append_patterns(reply, member)
    end
    return reply
end

if action == 'lease' then
    return set_lease(ARGV[2], tonumber(ARGV[3]))
elseif action == 'remove_until' then
    return redis.call('zremrangebyscore', key, 0, ARGV[2])
end
return list_abandoned()
