-- uses: clock batch expiry
-- Held permits: a sorted set of their ids, scored by expiry time.

-- Redisson's score for a permit that never expires.
local NO_EXPIRY_SCORE = '922337203685477'

-- The extra millisecond compensates for now() rounding down.
local function get_expiry_time(ttl)
    return ttl == '-1' and NO_EXPIRY_SCORE or now() + 1 + ttl
end

local function remove_expired(permits_key)
    return redis.call('zremrangebyscore', permits_key, '0', now())
end

local function get_first_expiry_delay(permits_key)
    local first = tonumber(redis.call('zrange', permits_key, '0', '0', 'withscores')[2])
    return first and math.min(first - now(), FOREVER) or FOREVER
end

-- The TTL that the counter and the set need, if they have one, to outlast every permit.
local function get_required_ttl(permits_key)
    local last = tonumber(redis.call('zrange', permits_key, '-1', '-1', 'withscores')[2])
    return math.min(last - now(), FOREVER) + 1
end

-- Runs ZADD with `option` and `score`, or else ZREM, on the members of a grant: `permit`, and for a
-- cost above 1 that id with "#2", "#3" and so on. Returns the sum of the replies.
local function write_permits(permits_key, permit, cost, option, score)
    if not cost or cost + 0 <= 1 then
        return option and redis.call('zadd', permits_key, option, score, permit) or
               redis.call('zrem', permits_key, permit)
    end
    local sum, chunk_size = 0, 1000
    for first = 1, cost, chunk_size do
        local arguments = {option and 'zadd' or 'zrem', permits_key, option}
        for i = first, math.min(first + chunk_size - 1, cost) do
            arguments[#arguments + 1] = score
            arguments[#arguments + 1] = i == 1 and permit or permit .. '#' .. i
        end
        sum = sum + redis.call(unpack(arguments))
    end
    return sum
end

-- Returns -1 if the permit was not held or had expired, and otherwise the result of
-- announce(channel, free count), which is `publish` by default.
local function release_permit(count, permits_key, permit, channel, cost, announce)
    local expiry = tonumber(redis.call('zscore', permits_key, permit))
    -- Always a write, so that a former primary fails.
    local removed_count = write_permits(permits_key, permit, cost)
    local is_held = (expiry or 0) > now()
    if is_held or (removed_count > 0 and redis.call('exists', count) == 1) then
        local free = removed_count == 1 and redis.call('incr', count) or
                     redis.call('incrby', count, removed_count)
        local result = (announce or publish)(channel, free)
        return is_held and result or -1
    end
    return -1
end

local function lease_permit(count, permits_key, permit, ttl, cost)
    write_permits(permits_key, permit, cost, 'gt', get_expiry_time(ttl))
    local count_ttl = redis.call('pttl', count)
    if count_ttl >= 0 then
        local key_ttl = math.max(count_ttl, get_required_ttl(permits_key))
        redis.call('pexpire', count, key_ttl)
        redis.call('pexpire', permits_key, key_ttl)
    end
end

-- Returns -1 if the permit is not held or has expired.
local function renew_permit(count, permits_key, permit, ttl, cost)
    -- A no-op first write: it fails on a former primary, and exempts the script from maxmemory.
    redis.call('zrem', permits_key, '')
    if (tonumber(redis.call('zscore', permits_key, permit)) or 0) <= now() then
        return -1
    end
    lease_permit(count, permits_key, permit, ttl, cost)
    return 0
end
