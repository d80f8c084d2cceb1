-- uses: batch permits
return each(function(keys, permit, ttl, cost)
    return renew_permit(keys[2], keys[1], permit, ttl, cost)
end)
