-- uses: batch delayed
local now = get_time_us()

return each(function(keys, id, payload, delay_ms)
    local items, due = keys[1], keys[2]
    local existed = check_queue_exists(items, due)
    redis.call('hset', items, 'layout', LAYOUT, id, payload)
    redis.call('zadd', due, format_score(now + delay_ms * 1000), id)
    -- Consumers sleep until the first item is due. They also poll once a second, so an ACL that
    -- denies PUBLISH only delays them.
    if not existed or redis.call('zrange', due, '0', '0')[1] == id then
        redis.pcall('publish', due, '')
    end
    return 0
end)
