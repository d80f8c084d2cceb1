-- `ttl` is milliseconds, or the text of LOCKED_NO_TTL or LOCKED_KEEP_TTL.
local function set_bucket(key, value, ttl)
    if ttl == '-1' then
        redis.call('set', key, value)
    elseif ttl == '-2' then
        redis.call('set', key, value, 'keepttl')
    else
        redis.call('set', key, value, 'px', ttl)
    end
end
