-- uses: batch
-- Replies whether the key exists. Renaming it to itself changes nothing, but counts as a write, so
-- a server that has become a replica refuses instead of answering from its stale copy.
return each(function(keys)
    local exists = redis.call('exists', keys[1])
    if exists == 1 then
        redis.call('renamenx', keys[1], keys[1])
    end
    return exists
end)
