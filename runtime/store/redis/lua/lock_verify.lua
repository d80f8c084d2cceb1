-- uses: batch holder
-- Replies 0 if the lock has either field, and -1 otherwise. It changes nothing, so it notifies no
-- tracking client. A reader passes its writer's field too, because its downgrade may be pending.
-- A holder whose release keeps the lock passes its kept field.
return each(function(keys, holder, other)
    if not has_holder(keys[1], holder) and not (other and has_holder(keys[1], other)) then
        return -1
    end
    redis.call('hdel', keys[1], '') -- a former primary refuses this write
    return 0
end)
