-- The page that follows a member and score, in either order. That member may have been removed.
local key, member, score = KEYS[1], ARGV[1], ARGV[2]
local reversed, page_size = ARGV[3] == '1', tonumber(ARGV[4])

-- Lua's own `<` follows the server's locale, while a sorted set compares bytes.
local function precedes(a, b)
    for i = 1, math.min(#a, #b) do
        if a:byte(i) ~= b:byte(i) then
            return a:byte(i) < b:byte(i)
        end
    end
    return #a < #b
end

-- Returns the number of members that sort before (score, member), and the number equal to it.
local function find_rank()
    if redis.call('zscore', key, member) == score then
        return redis.call('zrank', key, member), 1
    end
    local low = redis.call('zcount', key, '-inf', '(' .. score)
    local high = redis.call('zcount', key, '-inf', score)
    while low < high do
        local middle = math.floor((low + high) / 2)
        if precedes(redis.call('zrange', key, middle, middle)[1], member) then
            low = middle + 1
        else
            high = middle
        end
    end
    return low, 0
end

local rank, equal_count = find_rank()
local first = reversed and redis.call('zcard', key) - rank or rank + equal_count
local command = reversed and 'zrevrange' or 'zrange'
return redis.call(command, key, first, first + page_size - 1, 'withscores')
