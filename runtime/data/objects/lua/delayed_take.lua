-- uses: delayed
-- Returns the id, payload and attempt of the first item if it is due. Otherwise the microseconds
-- until it is, or nil if there is none.
local items, due, redeliver_ms = KEYS[1], KEYS[2], ARGV[1]

local first = check_queue_exists(items, due)
    and redis.call('zrange', due, '0', '0', 'withscores') or {}
local id = first[1]
if not id then
    return nil
end
local now = get_time_us()
if tonumber(first[2]) > now then
    return first[2] - now
end
-- A full server refuses only a script's first write, and consumers must be able to drain it.
redis.call('hdel', items, '')
redis.call('zadd', due, format_score(now + redeliver_ms * 1000), id)
return {id, redis.call('hget', items, id), redis.call('hincrby', items, id .. ':attempts', '1')}
