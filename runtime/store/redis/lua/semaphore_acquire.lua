-- uses: counter counted_queue expiry
-- A client has a position in the queue for each amount.
return deduplicate(function(keys, free, _, amount, _, waiter_ttl, overtakes, channel,
                            withholds_nothing)
    local cost = amount == '1' and 1 or amount + 0
    local left, delay = (free or 0) - cost, FOREVER
    if keys[4] and (channel and left < 0 or redis.call('exists', keys[4]) == 1) then
        local request = make_queue_request(amount, 0, amount, waiter_ttl, overtakes, channel)
        request.takes_withheld = waiter_ttl == '0'
        request.is_oversized = withholds_nothing or channel and request.amount > 1 and
                               request.amount > (tonumber(redis.call('get', keys[5])) or 0)
        left, delay = open_counted_queue(keys[4]).admit(request, free or 0)
    end
    if left < 0 then
        return -delay
    end
    redis.call('decrby', keys[1], amount)
    return left / cost
end)
