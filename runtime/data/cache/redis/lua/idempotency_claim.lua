-- uses: idempotency
-- Replies 0 if the record is the caller's, also from an earlier copy of this request. Otherwise
-- it writes nothing, and replies with the record.
local key, token, fingerprint, function_name = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local lease_ms, replaces_incomplete = tonumber(ARGV[4]), ARGV[5] == '1'

local state, stored_token, stored_fingerprint, deadline = read_record(key)
local is_granted = state == ABSENT
    or (state == INCOMPLETE and replaces_incomplete and stored_fingerprint == fingerprint)
if stored_token == token then
    is_granted = state ~= COMPLETED and deadline > 0
end
if not is_granted or redis.call('hexists', key, TOMBSTONE_PREFIX .. token) == 1 then
    return describe_record(key, state)
end
redis.call('hset', key, 'token', token, 'fingerprint', fingerprint, 'function', function_name,
    'claimed', now(), 'deadline', now() + lease_ms)
if state == ABSENT then
    redis.call('persist', key) -- tombstones expire
elseif stored_token ~= token then
    redis.call('hset', key, 'replaced', '')
end
return 0
