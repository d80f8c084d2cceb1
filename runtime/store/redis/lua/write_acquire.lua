-- uses: batch lock
return each(function(keys, holder, ttl, waiter_ttl)
    return acquire_exclusive(keys, holder, ttl, waiter_ttl, 'mode', 'write')
end)
