-- uses: batch clock counted_queue rate_window

-- Stores the caller's settings. Returns the previous rate, on which the stored available count is
-- based, and the TTL of the keys, which is 0 if Java created them without one.
local function update_config(config, rate, window_ms, rate_type)
    local stored = redis.call('hmget', config, 'rate', 'interval', 'type', 'keepAliveTime')
    if not stored[1] and redis.call('exists', config) == 1 then
        error({err = 'INVALID the name holds something other than a rate limiter'})
    end
    local idle_ttl = tonumber(stored[4]) or 0
    if stored[1] ~= rate or stored[2] ~= window_ms or stored[3] ~= rate_type then
        if not stored[1] or idle_ttl > 0 then
            idle_ttl = math.max(idle_ttl, window_ms + 100)
        end
        redis.call('hset', config, 'rate', rate, 'interval', window_ms, 'type', rate_type,
                   'keepAliveTime', idle_ttl)
    end
    return tonumber(stored[1]), idle_ttl > 0 and math.max(idle_ttl, window_ms + 100) or 0
end

-- Removes the grants older than the window. Returns the permit and grant counts of the rest.
-- `base` is the rate from which the stored available count was subtracted, or nil if unknown.
local function count_used_permits(available_key, grants, window_ms, base)
    local window_start = now() - window_ms
    local expired_grants = redis.call('zrangebyscore', grants, '0', window_start)
    if #expired_grants > 0 then
        redis.call('zremrangebyscore', grants, '0', window_start)
    end
    local count, available = redis.call('zcard', grants), tonumber(redis.call('get', available_key))
    if count == 0 then
        return 0, 0
    elseif available and base then
        return math.max(base - available - sum_permits(expired_grants), count), count
    end
    return sum_permits(redis.call('zrange', grants, 0, -1)), count
end

-- Consecutive requests for one limiter read it once and write it once.
local current

local function flush_limiter()
    local limiter = current
    current = nil
    if limiter and limiter.idle_ttl > 0 then
        local keys, ttl = limiter.keys, string.format('%.0f', limiter.idle_ttl)
        redis.call('set', keys[2], limiter.base - limiter.used, 'px', ttl)
        redis.call('pexpire', keys[1], ttl)
        redis.call('pexpire', keys[3], ttl)
    elseif limiter then
        redis.call('set', limiter.keys[2], limiter.base - limiter.used, 'keepttl')
    end
end

local function load_limiter(keys, rate, window_ms, rate_type)
    if not current or current.keys[2] ~= keys[2] or current.rate ~= rate then
        flush_limiter()
        local old_rate, idle_ttl = update_config(keys[1], rate, window_ms, rate_type)
        -- Other clients change the stored rate, so a client's own count is relative to 0.
        local is_per_client = rate_type == '1'
        local used, count =
            count_used_permits(keys[2], keys[3], window_ms, is_per_client and 0 or old_rate)
        -- The score is rounded up, so that no grant leaves the window early.
        current = {keys = {unpack(keys, 1, 3)}, rate = rate, idle_ttl = idle_ttl, used = used,
                   base = is_per_client and 0 or rate, count = count,
                   score = string.format('%.0f', now() + 1),
                   has_queue = keys[4] and redis.call('exists', keys[4]) == 1}
    end
    return current
end

-- The index of the grant with whose expiry `deficit` more units are free. It reads a bounded number
-- of grants. Beyond those, the index is a lower bound if the caller waits, and else an upper bound.
local function find_vacancy_index(limiter, deficit, will_wait)
    local surplus = limiter.used - limiter.count
    if surplus == 0 or deficit == 1 then
        return deficit - 1
    end
    local grants = redis.call('zrange', limiter.keys[3], 0, math.min(deficit, 512) - 1)
    for i, grant in ipairs(grants) do
        local cost = get_grant_cost(grant)
        deficit, surplus = deficit - cost, surplus - cost + 1
        if deficit <= 0 then
            return i - 1
        end
    end
    return #grants - 1 + (will_wait and math.max(deficit - surplus, 1) or deficit)
end

-- Milliseconds until `needed` units have become free. More than the rate takes several windows.
local function get_vacancy_delay(limiter, needed, window_ms, will_wait)
    local window_count = math.floor((needed - 1) / limiter.rate)
    local deficit = needed - (window_count + 1) * limiter.rate + limiter.used
    local delay = window_count * window_ms
    if deficit > 0 then
        local index = math.min(find_vacancy_index(limiter, deficit, will_wait), limiter.count - 1)
        local grant_time = redis.call('zrange', limiter.keys[3], index, index, 'withscores')[2]
        delay = delay + grant_time + window_ms - now()
    end
    return delay
end

-- A rejection replies -(delay * cost + the units that are free for the request).
local results = each(function(keys, id, rate, window_ms, rate_type, cost, waiter_ttl, overtakes,
                              channel)
    local limiter, grants = load_limiter(keys, rate, window_ms, rate_type), keys[3]
    cost = cost and cost + 0 or 1
    local grant, free = encode_grant(id, cost), rate - limiter.used
    local left, uses_queue = free - cost, limiter.has_queue or channel
    if (left < 0 or uses_queue) and redis.call('zscore', grants, grant) then
        left = math.max(free, 0) -- a repeated request moves its grant to the current time
    elseif limiter.has_queue or (keys[4] and channel and left < 0) then
        local request = make_queue_request(cost, rate, 0, waiter_ttl, overtakes, channel)
        request.min_count, limiter.has_queue = 128, true
        left = open_counted_queue(keys[4]).admit(request, free)
    end
    if left >= 0 then
        local added = redis.call('zadd', grants, limiter.score, grant)
        limiter.used, limiter.count = limiter.used + added * cost, limiter.count + added
        return added == 1 and left or math.max(free, 0)
    end
    local delay = get_vacancy_delay(limiter, free - left, window_ms, (waiter_ttl or '0') ~= '0')
    return -(math.min(delay, math.floor(2 ^ 53 / cost) - 1) * cost + math.max(left + cost, 0))
end)
flush_limiter()
return results
