-- uses: batch expiry holder reader
return each(function(keys, reader, ttl)
    local key, lease, deadlines = keys[1], keys[2], keys[3]
    local has_lease = redis.call('get', lease) == '1' or downgrade(key, lease, deadlines, reader)
    if not has_lease or not has_holder(key, reader) then
        return -1
    end
    extend_ttl(lease, ttl)
    record_deadline(lease, deadlines, reader)
    extend_ttl(key, ttl)
    return 0
end)
