-- uses: idempotency
-- Applies the action ARGV[1] to the claim with the token ARGV[2]. Replies 0 if that claim turns
-- out to have lost the record, and otherwise 1.
local key, token = KEYS[1], ARGV[2]
local state, stored_token, _, deadline = read_record(key)
local is_own = stored_token == token

-- Longer than TCP retransmits on a connection that was closed.
local TOMBSTONE_TTL_MS = 300000

-- A full server refuses only a script's first write, and never HDEL.
local function allow_writes_when_full()
    redis.call('hdel', key, '')
end

local function add_tombstone(needs_tombstone)
    if needs_tombstone == '1' then
        allow_writes_when_full()
        redis.call('hset', key, TOMBSTONE_PREFIX .. token, '')
        if state == ABSENT then
            redis.call('pexpire', key, TOMBSTONE_TTL_MS)
        end
    end
end

local function delete_record()
    redis.call('hdel', key, 'token', 'fingerprint', 'function', 'claimed', 'deadline', 'replaced',
        'format', 'result', 'lost')
    redis.call('pexpire', key, TOMBSTONE_TTL_MS)
end

local function set_deadline(new_deadline)
    if is_own and state ~= COMPLETED and deadline > 0 then
        allow_writes_when_full()
        redis.call('hset', key, 'deadline', new_deadline)
    end
end

local actions = {}

function actions.renew(lease_ms)
    set_deadline(now() + lease_ms)
    return is_own
end

function actions.abandon()
    set_deadline(0)
    return true
end

function actions.remove(needs_tombstone)
    add_tombstone(needs_tombstone)
    if is_own then
        delete_record()
    end
    return true
end

function actions.cancel(needs_tombstone)
    if is_own and redis.call('hexists', key, 'replaced') == 1 then
        add_tombstone(needs_tombstone)
        return actions.abandon()
    end
    return actions.remove(needs_tombstone)
end

-- It also recreates a record that is gone, which prevents further runs.
function actions.store(_, ttl_ms, fingerprint, format, result, is_lost)
    if is_own or state == ABSENT then
        allow_writes_when_full()
        redis.call('hset', key, 'token', token, 'fingerprint', fingerprint, 'deadline', 0,
            'format', format, 'result', result)
        if is_lost == '1' then
            redis.call('hset', key, 'lost', '')
        end
        if state ~= COMPLETED then
            redis.call('pexpire', key, ttl_ms)
        end
    end
    return is_own
end

function actions.clear(expected_state)
    if is_own and state == tonumber(expected_state) then
        delete_record()
        return true
    end
    return state == ABSENT
end

return actions[ARGV[1]](unpack(ARGV, 3)) and 1 or 0
