-- uses: batch counted_queue limit_count number permits

-- The free count is computed from the caller's limit, so a changed limit needs no reset. A counter
-- that Java created without a TTL gets none.
return each(function(keys, permit, ttl, limit, cost, waiter_ttl, overtakes, channel)
    local permits_key, count, queue_key = keys[1], keys[2], keys[3]
    local count_ttl = redis.call('pttl', count)
    if count_ttl ~= -2 then
        read_counter('semaphore', count)
    end
    -- EXISTS counts a repeated key twice, so the reply has a bit for each.
    local key_bits = queue_key and redis.call('exists', permits_key, queue_key, queue_key) or 1
    local held_count = key_bits % 2 == 1 and redis.call('zcard', permits_key) or 0
    local expired = held_count > 0 and remove_expired(permits_key) or 0
    local free = limit - held_count + expired
    cost = cost and cost + 0 or 1
    local left, delay = free - cost, FOREVER
    if (left < 0 or key_bits > 1) and redis.call('zscore', permits_key, permit) then
        left = math.max(free, 0)
    elseif key_bits > 1 or (queue_key and channel and left < 0) then
        local request = make_queue_request(cost, limit, 0, waiter_ttl, overtakes, channel)
        left, delay = open_counted_queue(queue_key).admit(request, free)
    end
    if left < 0 then
        if expired > 0 and count_ttl ~= -2 then
            redis.call('set', count, free, 'keepttl')
        end
        return -math.min(delay, get_first_expiry_delay(permits_key))
    end
    local added_count = write_permits(permits_key, permit, cost, 'gt', get_expiry_time(ttl))
    write_count(keys, count_ttl, free - added_count,
                count_ttl ~= -1 and held_count > 0 and get_required_ttl(permits_key) or ttl + 2)
    return math.floor((added_count > 0 and left or math.max(free, 0)) / cost)
end)
