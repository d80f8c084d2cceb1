-- uses: batch permits record
return each(function(keys, permit, ttl)
    local count, permits_key, holder_records = keys[1], keys[2], keys[3]
    local result = renew_permit(count, permits_key, permit, ttl)
    if holder_records then
        expire_with_permits(holder_records, permits_key)
    end
    return result
end)
