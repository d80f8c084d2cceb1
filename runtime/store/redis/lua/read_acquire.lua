-- uses: batch expiry holder lock read_grant restoring_field

-- A writer whose client has lost its subscription is dead.
local function has_live_writer(waiting_writer)
    local writer, channel = get_waiting_writer(waiting_writer)
    return writer and (channel == '' or count_subscribers(channel) ~= 0)
end

return each(function(keys, reader, ttl)
    local key, waiting_writer = keys[1], keys[4]
    local is_held = redis.call('exists', key) == 1
    if is_held and get_lock_mode(key) ~= 'read' then
        if get_lock_ttl(key) ~= -2 then
            return -get_expiry_delay(key)
        end
        is_held = false
    end
    if has_live_writer(waiting_writer) and not has_holder(key, reader) then
        if not is_held then
            redis.call('pexpire', waiting_writer,
                       math.min(redis.call('pttl', waiting_writer), ABSENT_WAITER_TTL_MS))
        end
        return -get_expiry_delay(waiting_writer)
    end
    return grant_read(keys, reader, ttl, is_held)
end)
