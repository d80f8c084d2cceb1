-- A counter's value stays text, because a Lua number has only 53 bits.
local function get_counter(key)
    local value = redis.call('get', key)
    if value and (#value > 18 or not value:find('^-?[1-9]%d*$')) and value ~= '0' then
        -- Raises unless it is a 64-bit integer.
        redis.call('incrby', key, 0)
    end
    return value or '0'
end
