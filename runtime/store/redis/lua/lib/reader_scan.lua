-- uses: expiry reader_ttl

-- Waiters poll at this interval, so they need a message only if the key expires sooner.
local POLL_INTERVAL_MS = 1000

-- A member of `deadlines` for the longest lease that the latest scan found, if no score covered it.
local UNSCORED_READERS = ''

local function get_key_ttl(key)
    local ttl = redis.call('pttl', key)
    return ttl < 0 and FOREVER or math.max(ttl, 1)
end

-- Removes the expired readers, and returns the longest lease of the rest except `skipped_reader`.
-- A lease that cannot be read counts as `key_ttl`, and makes the second result true.
local function scan_readers(key, deadlines, key_ttl, skipped_reader)
    local fields, max_ttl, has_unknown_lease = redis.call('hgetall', key), 0, false
    for i = 1, #fields, 2 do
        local reader = fields[i]
        if reader ~= 'mode' and reader ~= skipped_reader then
            local ttl = get_reader_ttl(deadlines, reader, fields[i + 1])
            if ttl == 0 then
                redis.call('hdel', key, reader)
                redis.call('zrem', deadlines, reader)
            end
            has_unknown_lease = has_unknown_lease or not ttl
            max_ttl = math.max(max_ttl, ttl or key_ttl)
        end
    end
    return max_ttl, has_unknown_lease
end
