-- uses: batch
-- It has the keys of lib/record.lua, so that a cluster refuses a hash of records in another slot.
return each(function(keys, field)
    return redis.call('hdel', keys[2], field)
end)
