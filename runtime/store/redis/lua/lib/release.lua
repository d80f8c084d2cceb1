-- uses: batch holder lock restoring_field

-- Releases an exclusively held key with `remove`, or keeps it locked for `keep_ms`. Waiters are
-- notified in both cases, because their retry delay has changed.
local function release_exclusive(keys, holder, channel, keep_ms, message, remove)
    local key = keys[1]
    if not has_holder(key, holder) then
        local was_restoring = not keep_ms and remove_restoring_field(key, holder)
        if unblock_readers(keys[2], holder) or was_restoring then
            publish(channel, message)
        end
        return -1
    elseif keep_ms then
        retain_lock(key, holder, get_restoring_ttl(key, keep_ms))
    else
        remove(key, holder)
    end
    return publish(channel, message)
end
