-- uses: batch lock fair_queue
return each(function(keys, lock_channel, read_write_channel, has_prefix)
    local key = keys[1]
    if redis.call('exists', key) == 0 then
        return -1
    end
    local was_held = not is_reserved(key, get_lock_mode(key))
    if not is_lock_not_data(key, has_prefix) then
        error(NOT_A_LOCK_ERROR)
    end
    redis.call('del', key, keys[#keys]) -- the last key has the holders' records
    notify_live_head(keys, lock_channel)
    publish(lock_channel, '0')
    publish(read_write_channel, '1')
    return was_held and 0 or -1
end)
