-- uses: counter counted_release permits record
-- Deduplication distinguishes a resent request from the release of an expired permit.
return deduplicate(function(keys, _, channel, _, _, permit)
    local result = release_permit(keys[1], keys[4], permit, channel, 1, function(_, free)
        return announce_permits(keys[5], free, channel)
    end)
    if keys[6] and redis.call('hdel', keys[6], permit) == 1 then
        expire_with_permits(keys[6], keys[4])
    end
    return result
end)
