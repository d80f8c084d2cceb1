-- uses: clock batch
-- Replies 0 if the permit is held and has not expired, and -1 otherwise. It changes nothing.
return each(function(keys, permit)
    redis.call('zrem', keys[1], '') -- a former primary refuses this write
    return (tonumber(redis.call('zscore', keys[1], permit)) or 0) > now() and 0 or -1
end)
