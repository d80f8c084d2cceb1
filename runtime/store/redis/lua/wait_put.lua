-- uses: batch record
-- A wait record is "<expiry time> <size of holder> <holder><data>". With an empty `holder`, it
-- depends on no grant. Replies -1, and writes nothing, if `holder` does not hold the name.
return each(function(keys, holder, field, ttl, data)
    if holder ~= '' and not is_holder(keys, holder) then
        return -1
    end
    local record = string.format('%d %d ', now() + ttl, #holder) .. holder .. data
    if redis.call('hset', keys[2], field, record) == 1 then
        remove_stale_records(keys[2], function(_, other)
            return (tonumber(other:match('^%d+')) or 0) < now()
        end)
    end
    extend_ttl(keys[2], ttl)
    return 0
end)
