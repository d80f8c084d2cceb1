-- uses: expiry restoring_field subscriber_count

local NOT_A_LOCK_ERROR = {err = 'INVALID the name holds something other than a lock'}

-- Whether each field but the mode has a count and, if `strict`, is named like an owner id.
local function has_only_holders(key, strict)
    local fields = redis.call('hgetall', key)
    for i = 1, #fields, 2 do
        local has_id = fields[i]:find(':%d+') or fields[i]:find(':reserved$')
        local is_holder = tonumber(fields[i + 1]) and (not strict or has_id)
        if fields[i] ~= 'mode' and not is_holder then
            return false
        end
    end
    return #fields > 2 or fields[1] ~= 'mode'
end

-- For an existing key: 'read', 'write' or 'sole'. A hash without a mode is held by its one field.
local function get_lock_mode(key)
    if redis.call('type', key).ok == 'hash' then
        local mode = redis.call('hget', key, 'mode')
        if mode == 'read' or mode == 'write' then
            if redis.call('pttl', key) >= 0 or has_only_holders(key) then
                return mode
            end
        elseif redis.call('hlen', key) == 1 and has_only_holders(key) then
            return 'sole'
        end
    end
    error(NOT_A_LOCK_ERROR)
end

-- For a lock: whether it has no holder, but only a reservation of the client queue.
local function is_reserved(key, mode)
    local fields = mode == 'write' and redis.call('hlen', key) == 2 and redis.call('hkeys', key) or
                   {}
    return #fields == 2 and (fields[1]:find(':reserved$') or fields[2]:find(':reserved$')) ~= nil
end

-- A stricter check than get_lock_mode(), before showing or deleting a key. A hash of one number may
-- be user data, so it needs owner ids as fields, or else a TTL and a non-empty prefix.
local function is_lock_not_data(key, has_prefix)
    return has_only_holders(key, has_prefix ~= '1' or redis.call('pttl', key) < 0)
end

-- The value of the waiting_writer key is the writer's field. If its client had a subscription, a
-- newline and that channel follow. A restoration has only the newline, and no waiter replaces it.
local RESTORING_SUFFIX = '\n'

local function block_readers(waiting_writer, holder, waiter_ttl, client_channel)
    if (redis.call('get', waiting_writer) or ''):sub(-1) == RESTORING_SUFFIX then
        return
    end
    local suffix = client_channel and has_subscriber(client_channel) and '\n' .. client_channel
    redis.call('set', waiting_writer, holder .. (suffix or ''), 'px', waiter_ttl)
end

-- Returns the writer's field and its channel, or nil.
local function get_waiting_writer(waiting_writer)
    local value = waiting_writer and redis.call('get', waiting_writer)
    if value then
        return value:match('^([^\n]*)\n?(.*)$')
    end
end

-- Deletes the waiting_writer key, unless another writer has overwritten it. True if it did.
local function unblock_readers(waiting_writer, holder)
    if get_waiting_writer(waiting_writer) == holder then
        redis.call('del', waiting_writer)
        return true
    end
    return false
end

-- For an exclusive request whose key exists. Returns nil if an earlier copy of the request holds
-- it, or else the retry delay in ms. If readers hold it, it blocks new ones for `waiter_ttl`;
-- without a waiting_writer key it returns 1, which asks the client to retry with that key.
local function get_retry_delay(key, holder, waiting_writer, waiter_ttl, client_channel)
    local mode = get_lock_mode(key)
    if redis.call('hexists', key, holder) == 1 then
        return nil
    elseif mode ~= 'read' then
        return get_expiry_delay(key)
    elseif waiting_writer and waiter_ttl ~= '0' then
        block_readers(waiting_writer, holder, waiter_ttl, client_channel)
        return math.min(get_expiry_delay(key), math.ceil(waiter_ttl / 4))
    end
    return 1
end

-- Acquires the key for one holder. Further arguments are more fields and values for the hash.
local function acquire_exclusive(keys, holder, ttl, waiter_ttl, ...)
    local key = keys[1]
    if get_lock_ttl(key) ~= -2 then
        local retry_delay = get_retry_delay(key, holder, keys[2], waiter_ttl)
        if retry_delay then
            return -retry_delay
        end
        extend_ttl(key, ttl)
    else
        redis.call('hset', key, holder, '1', ...)
        redis.call('pexpire', key, ttl)
    end
    unblock_readers(keys[2], holder)
    return 0
end
