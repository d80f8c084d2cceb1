-- uses: counter counted_queue expiry permits
-- It is deduplicated, because a delayed copy could acquire a permit that never expires.

local function acquire_permit(keys, stored_count, _, ttl, _, permit, waiter_ttl, overtakes,
                              channel)
    local count, permits_key, queue_key = keys[1], keys[4], keys[5]
    local expired = stored_count and remove_expired(permits_key) or 0
    local free = (stored_count or 0) + expired
    local left, delay = free - 1, FOREVER
    if queue_key and (channel and left < 0 or redis.call('exists', queue_key) == 1) then
        local request = make_queue_request(1, 0, 0, waiter_ttl, overtakes, channel)
        left, delay = open_counted_queue(queue_key).admit(request, free)
    end
    if left >= 0 then
        redis.call('incrby', count, expired == 0 and '-1' or expired - 1)
        lease_permit(count, permits_key, permit, ttl)
        return left
    elseif not stored_count then
        return -FOREVER
    end
    redis.call('incrby', count, expired)
    return -math.min(delay, get_first_expiry_delay(permits_key))
end

-- The permit of the first copy may have expired since. The caller then retries with a new id.
local function reacquire_permit(keys, ttl, permit)
    return renew_permit(keys[1], keys[4], permit, ttl)
end

return deduplicate(acquire_permit, reacquire_permit)
