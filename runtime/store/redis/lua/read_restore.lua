-- uses: batch expiry read_grant restoration
return each(function(keys, reader, ttl, waiter_ttl)
    local key = keys[1]
    local mode = begin_restoration(keys, reader)
    if mode and mode ~= 'read' and not resolve_conflict(keys, reader, mode, waiter_ttl) then
        return -get_expiry_delay(key)
    end
    return grant_read(keys, reader, ttl, mode == 'read')
end)
