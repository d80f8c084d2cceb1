-- uses: batch clock expiry holder reader reader_scan restoring_field

-- A release visits every reader only if there are few, or if the hash's TTL may be too long by
-- more than this factor. Each such scan shortens the TTL as much, so N releases need few scans.
local MAX_SCANNED_FIELD_COUNT = 8
local MAX_TTL_RATIO = 1.25

local MAX_REMOVED_READER_COUNT = 100

-- Increases the magnitude of the reply if the client must call read_trim.lua.
local TRIM_FLAG = 2 ^ 32

local function get_max_scored_ttl(deadlines)
    local deadline = redis.call('zrange', deadlines, -1, -1, 'withscores')[2]
    return deadline and math.max(deadline - now() + 1, 0) or 0
end

local function remove_expired_readers(key, deadlines)
    local expired = redis.call('zrangebyscore', deadlines, '-inf', now() - 1,
                               'limit', 0, MAX_REMOVED_READER_COUNT)
    if #expired > 0 then
        redis.call('hdel', key, unpack(expired))
        redis.call('zrem', deadlines, unpack(expired))
    end
end

-- Returns a TTL that covers the lease of every other reader, or 0 if there is none, and
-- whether a lease could not be read.
local function get_required_ttl(key, deadlines, reader, field_count)
    local key_ttl = get_key_ttl(key)
    if field_count <= MAX_SCANNED_FIELD_COUNT then
        return scan_readers(key, deadlines, key_ttl, reader)
    end
    local scored_ttl = get_max_scored_ttl(deadlines)
    if key_ttl <= MAX_TTL_RATIO * scored_ttl then
        remove_expired_readers(key, deadlines)
        return key_ttl
    end
    local max_ttl, has_unknown_lease = scan_readers(key, deadlines, key_ttl, reader)
    if max_ttl > scored_ttl then
        redis.call('zadd', deadlines, now() + max_ttl, UNSCORED_READERS)
        extend_ttl(deadlines, max_ttl)
    end
    return max_ttl, has_unknown_lease
end

-- No later release may come to delete `deadlines`, so it expires with the lock.
local function set_lock_ttl(key, deadlines, ttl)
    redis.call('pexpire', key, ttl)
    redis.call('pexpire', deadlines, ttl)
end

local function encode_reply(had_lease, subscriber_count, needs_trim)
    local flag = needs_trim and TRIM_FLAG or 0
    return had_lease and subscriber_count + flag or -1 - flag
end

return each(function(keys, reader, channel, keep_ms)
    local key, lease, deadlines = keys[1], keys[2], keys[3]
    local had_lease = redis.call('exists', lease) == 1 or downgrade(key, lease, deadlines, reader)
    local field_count = has_holder(key, reader) and redis.call('hlen', key)
    local max_ttl, needs_trim = 0, false
    -- The only reader, beside the mode, deletes or overwrites its lease and score below.
    if not field_count or field_count > 2 then
        redis.call('zrem', deadlines, reader)
        redis.call('del', lease)
        if not field_count then
            if keep_ms == '0' and remove_restoring_field(key, reader) then
                publish(channel, '0')
            end
            return -1
        end
        max_ttl, needs_trim = get_required_ttl(key, deadlines, reader, field_count)
    end
    if had_lease and keep_ms ~= '0' then
        set_lock_ttl(key, deadlines, math.max(max_ttl, keep_ms))
        redis.call('set', lease, 'kept', 'px', keep_ms)
        record_deadline(lease, deadlines, reader)
    elseif max_ttl > 0 then
        set_lock_ttl(key, deadlines, max_ttl)
        redis.call('hdel', key, reader)
        if max_ttl >= POLL_INTERVAL_MS then
            return encode_reply(had_lease, 0, needs_trim)
        end
    else
        redis.call('del', key, lease, deadlines)
    end
    return encode_reply(had_lease, publish(channel, '0'), needs_trim)
end)
