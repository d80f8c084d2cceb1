-- uses: batch number

-- The keys are the counter, its kind marker, the deduplication record and, for some scripts, the
-- sorted set of permits, the queue and the capacity. The record holds the highest serial that took
-- effect.

-- Calls change(keys, number, channel, amount, kind, ...) unless this serial or a higher one has
-- taken effect. A result of 0 or more from `change` means that it took effect. A duplicate replies
-- 0, or the result of on_duplicate(keys, amount, ...).
local function deduplicate(change, on_duplicate)
    return each(function(keys, kind, serial, record_ttl, channel, amount, ...)
        local record_key = keys[3]
        local text, marker, latest = unpack(redis.call('mget', keys[1], keys[2], record_key))
        local serial_lead = serial - (tonumber(latest) or 0)
        if serial_lead < 0 then
            return -1
        end
        local result = 0
        if serial_lead > 0 then
            local number = parse_counter(keys[1], kind, text, marker)
            result = change(keys, number, channel, amount, kind, ...)
        elseif on_duplicate then
            result = on_duplicate(keys, amount, ...)
        end
        if result >= 0 then
            redis.call('set', record_key, serial, 'px', record_ttl)
        end
        return result
    end)
end

-- Calls roll_back(keys, channel, amount, ...) if the request with this serial has taken effect.
-- Recording serial + 0.5 rejects both a second rollback and a delayed copy of the request.
-- In any case it first calls leave_queue(keys, amount, ...).
local function deduplicate_rollback(roll_back, leave_queue)
    return each(function(keys, _, serial, record_ttl, channel, amount, ...)
        leave_queue(keys, amount, ...)
        local record_key = keys[3]
        local latest = tonumber(redis.call('get', record_key)) or 0
        if latest > tonumber(serial) then
            return -1
        end
        redis.call('set', record_key, serial .. '.5', 'px', record_ttl)
        return latest == tonumber(serial) and roll_back(keys, channel, amount, ...) or -1
    end)
end
