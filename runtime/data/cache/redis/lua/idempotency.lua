-- uses: clock
-- A record is a hash:
--   token, fingerprint, function, claimed   of the claim; the last is a time
--   deadline            the end of the claim's lease; 0 once it is abandoned
--   replaced            present if the claim replaced an incomplete record
--   format, result      present once it is completed
--   lost                present if the completed call ended LOCKED_LOST
--   cancelled:<token>   a tombstone, which rejects a late copy of that claim's request
-- Times are milliseconds on the server's clock. A hash with only tombstones is an absent record.
local ABSENT, RUNNING, INCOMPLETE, COMPLETED = 0, 1, 2, 3
local TOMBSTONE_PREFIX = 'cancelled:'

-- Returns the state, token, fingerprint and deadline. Raises if the key holds other data.
local function read_record(key)
    local token, fingerprint, deadline, format =
        unpack(redis.call('hmget', key, 'token', 'fingerprint', 'deadline', 'format'))
    deadline = tonumber(deadline)
    if token and fingerprint and deadline then
        local state = format and COMPLETED or deadline > now() and RUNNING or INCOMPLETE
        return state, token, fingerprint, deadline
    end
    local field = redis.call('hrandfield', key)
    if field and field:sub(1, #TOMBSTONE_PREFIX) ~= TOMBSTONE_PREFIX then
        error('INVALID the name holds something other than an IDEMPOTENT record', 0)
    end
    return ABSENT
end

-- Returns {state, age, ttl, token, fingerprint, function, format, result, lost}.
local function describe_record(key, state)
    local fields = redis.call('hmget', key, 'claimed', 'token', 'fingerprint', 'function', 'format',
        'result', 'lost')
    return {state, now() - (fields[1] or now()), redis.call('pttl', key), unpack(fields, 2)}
end
