-- uses: batch holder
-- Replies a new token if `increments` is 1, and otherwise raises the counter to `min_token`. A new
-- token is at least the time in microseconds, so tokens increase even if the counter was lost.
return each(function(keys, holder, min_token, increments, ttl)
    local key, counter = keys[1], keys[2]
    if not has_holder(key, holder) then
        return -1
    end
    local count = tonumber(redis.call('get', counter) or 0)
    if not count then
        error({err = 'INVALID the fencing counter holds something other than a number'})
    end
    local token = tonumber(min_token)
    if increments == '1' then
        local time = redis.call('time')
        token = math.max(count + 1, time[1] * 1000000 + time[2])
    end
    redis.call('set', counter, string.format('%.0f', math.max(count, token)))
    if ttl ~= '0' then
        redis.call('pexpire', counter, math.max(ttl, redis.call('pttl', key)))
    end
    return token
end)
