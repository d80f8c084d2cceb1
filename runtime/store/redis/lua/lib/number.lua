-- The value of a semaphore or latch, or nil if it is absent, from the MGET of its key and its kind
-- marker. Redisson's layout is the same for both, so this library adds the marker.
local function parse_counter(key, kind, text, marker)
    if not text and redis.call('exists', key) == 0 then
        return nil
    end
    local number = tonumber(text)
    if not number or (marker or kind) ~= kind then
        error({err = 'INVALID the name holds something other than a ' .. kind})
    end
    return number
end

-- The marker's key is optional.
local function read_counter(kind, key, ...)
    return parse_counter(key, kind, unpack(redis.call('mget', key, ...)))
end
