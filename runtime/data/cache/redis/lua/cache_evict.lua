-- uses: cache batch
return each(function(keys, writer_id, lease_ms)
    check_is_cache(keys[1])
    return reset_key(keys[1], writer_id, tonumber(lease_ms))
end)
