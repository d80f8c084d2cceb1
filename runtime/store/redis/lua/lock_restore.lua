-- uses: batch lock restoration
-- Restores an exclusive, fair or write lock. Further arguments are more fields and values.
return each(function(keys, holder, ttl, waiter_ttl, ...)
    local key = keys[1]
    local mode = begin_restoration(keys, holder)
    if mode and redis.call('hexists', key, holder) == 0 and
       not resolve_conflict(keys, holder, mode, waiter_ttl) then
        if waiter_ttl ~= '0' then -- in any mode, because a writer may downgrade
            redis.call('set', keys[2], holder .. RESTORING_SUFFIX, 'px', waiter_ttl)
        end
        return -get_expiry_delay(key)
    end
    return acquire_exclusive(keys, holder, ttl, '0', ...)
end)
