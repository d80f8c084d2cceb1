-- Appended to a holder's field once only `at_least` keeps the key locked.
local KEPT_SUFFIX = ':kept'

-- For a key that a client of this library holds exclusively. See restoring_field.lua.
local function has_restoring_field(key)
    return redis.call('hlen', key) > 2
end

-- PEXPIRE goes last: it deletes the key if `ttl` passes during the command, and HSET would recreate
-- it without a TTL. After HDEL, maxmemory fails no write.
local function replace_holder(key, holder, new_holder, ttl)
    redis.call('hdel', key, holder)
    redis.call('hset', key, new_holder, '1')
    redis.call('pexpire', key, ttl)
end

-- Leaves an exclusively held key locked for `keep_ms`, under another field so that a renewal in
-- flight cannot extend it.
local function retain_lock(key, holder, keep_ms)
    replace_holder(key, holder, holder .. KEPT_SUFFIX, keep_ms)
end

-- Whether the key is a hash with this field. A key of another type has replaced the lock. If the
-- field is absent, a no-op write makes a former primary fail instead of answering from stale data.
local function has_holder(key, holder)
    local reply = redis.pcall('hexists', key, holder)
    if reply == 0 then
        redis.call('hdel', key, holder)
    elseif reply ~= 1 and not reply.err:find('WRONGTYPE') then
        error(reply)
    end
    return reply == 1
end
