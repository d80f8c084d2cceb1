-- uses: batch clock expiry lock fair_queue restoring_field

-- The delay in the reply is even if store_result.follows_subscribed_waiter is set. A finite one is
-- rounded down, unless that would make it 1.
local function encode_rejection(retry_delay, follows_subscribed_waiter)
    if retry_delay == 1 then
        return -1
    end
    local min_delay = retry_delay < FOREVER and math.max(retry_delay - 1, 2) or FOREVER
    return -set_parity(min_delay, not follows_subscribed_waiter)
end

-- For a free lock. Its head is notified, because it may have missed the release.
local function get_head_delay(keys, holder, channel)
    local head, deadline, was_notified = notify_live_head(keys, channel, holder)
    if not deadline then
        return nil
    end
    local short_deadline = set_parity(now() + ABSENT_WAITER_TTL_MS, false)
    if not was_notified and
       redis.call('zadd', keys[4], 'xx', 'lt', 'ch', short_deadline, head) == 1 then
        deadline = short_deadline
    end
    return math.max(deadline - now(), 2) -- 1 means "blocked by readers"
end

-- Returns nil if `holder` may have the lock, and otherwise the retry delay.
local function get_delay(keys, holder, channel, waiter_ttl, client_channel)
    local key = keys[1]
    local lock_ttl = get_lock_ttl(key)
    if lock_ttl == -2 then
        return get_head_delay(keys, holder, channel)
    elseif client_channel and lock_ttl >= 0 then
        -- The client has waited for this name before, so it is known to be a lock.
        local fields = redis.pcall('hmget', key, holder, 'mode')
        if not (fields.err or fields[1] or fields[2] == 'read') then
            return lock_ttl + 2
        end
    end
    return get_retry_delay(key, holder, keys[5], waiter_ttl, client_channel)
end

return each(function(keys, holder, channel, ttl, waiter_ttl, is_subscribed)
    local client_channel = is_subscribed == '1' and get_client_channel(channel, holder)
    local retry_delay = get_delay(keys, holder, channel, waiter_ttl, client_channel)
    if retry_delay then
        local follows_subscribed_waiter = waiter_ttl ~= '0' and
            enqueue(keys, holder, waiter_ttl, client_channel and has_subscriber(client_channel))
        return encode_rejection(retry_delay, follows_subscribed_waiter)
    end
    if redis.call('hset', keys[1], holder, '1') == 1 then
        redis.call('pexpire', keys[1], ttl)
    else
        extend_ttl(keys[1], ttl)
    end
    dequeue(keys, holder)
    unblock_readers(keys[5], holder)
    return 0
end)
