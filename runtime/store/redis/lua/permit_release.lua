-- uses: batch permits
return each(function(keys, permit, channel, cost, keep_ms)
    if keep_ms then
        if redis.call('zscore', keys[1], permit) then
            write_permits(keys[1], permit, cost, 'lt', get_expiry_time(keep_ms))
        end
        return 0
    end
    return release_permit(keys[2], keys[1], permit, channel, cost)
end)
