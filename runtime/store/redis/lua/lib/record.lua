-- uses: clock expiry
-- Records about the holders of a name. The keys are one that only routes the call, a hash of
-- records, the name, and the sorted set of its permits.

-- Whether `holder` has the lock or a permit. Reads only, so that it notifies no tracking client.
local function is_holder(keys, holder)
    if redis.call('type', keys[3]).ok == 'hash' then
        return redis.call('hexists', keys[3], holder) == 1
            or redis.call('hexists', keys[3], holder .. ':write') == 1
    end
    return (tonumber(redis.pcall('zscore', keys[4], holder)) or 0) > now()
end

-- Makes the records expire with the last permit.
local function expire_with_permits(records_key, permits_key)
    local last = tonumber(redis.call('zrange', permits_key, -1, -1, 'withscores')[2]) or 0
    redis.call('pexpire', records_key, math.min(last - now(), FOREVER))
end

-- Checks two random records, so that those of dead processes cannot pile up under a busy name.
local function remove_stale_records(records_key, is_stale)
    local sample = redis.call('hrandfield', records_key, 2, 'withvalues')
    for i = 1, #sample, 2 do
        if is_stale(sample[i], sample[i + 1]) then
            redis.call('hdel', records_key, sample[i])
        end
    end
end
