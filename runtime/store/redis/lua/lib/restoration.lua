-- uses: clock expiry lock reader restoring_field
-- In both scripts, keys[3] is the readers' deadlines and keys[4] the restoring field's lease key.

-- The field has a reader's lease, because a read release removes every field without one, and a
-- writer may downgrade.
local function add_restoring_field(keys, holder, mode, ttl)
    local key, deadlines, lease, field = keys[1], keys[3], keys[4], get_restoring_field(holder)
    if mode == 'sole' then
        local other = redis.call('hkeys', key)[1]
        redis.call('hincrby', key, other, other:find(JAVA_OWNER_PATTERN) and 1 or 0)
        redis.call('hset', key, 'mode', 'write')
    end
    redis.call('hset', key, field, RESTORING_VALUE_PREFIX .. string.format('%.0f', now() + ttl))
    redis.call('set', lease, '1', 'px', ttl)
    record_deadline(lease, deadlines, field)
    extend_ttl(key, ttl)
end

-- Removes the restoring field of an earlier attempt. Returns the mode, or false for a free lock.
local function begin_restoration(keys, holder)
    if remove_restoring_field(keys[1], holder) then
        redis.call('zrem', keys[3], get_restoring_field(holder))
        redis.call('del', keys[4])
    end
    return get_lock_ttl(keys[1]) ~= -2 and get_lock_mode(keys[1])
end

-- For a restoration that finds the lock in a conflicting `mode`. True if it was only reserved, and
-- is now free. Otherwise its holder may be live, or long gone and from a snapshot. So that holder
-- stays, and the key lasts at least `waiter_ttl`, to keep other callers out until the next attempt.
local function resolve_conflict(keys, holder, mode, waiter_ttl)
    if is_reserved(keys[1], mode) then
        redis.call('del', keys[1])
        return true
    elseif waiter_ttl ~= '0' and redis.call('pttl', keys[1]) >= 0 then
        add_restoring_field(keys, holder, mode, waiter_ttl)
    end
    return false
end
