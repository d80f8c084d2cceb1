-- Writes the free count of a LIMITED key, and makes both keys last at least `required_ttl`.
local function write_count(keys, count_ttl, free, required_ttl)
    if count_ttl == -1 then
        redis.call('set', keys[2], free)
    else
        local key_ttl = string.format('%.0f', math.max(count_ttl, required_ttl))
        redis.call('set', keys[2], free, 'px', key_ttl)
        redis.call('pexpire', keys[1], key_ttl)
    end
end
