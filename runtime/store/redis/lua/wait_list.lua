-- uses: record
-- Replies with the data of each record of wait_put.lua that has not expired and whose grant exists.
-- The reply is empty if there are more than ARGV[1] records.
local reply = {}
redis.call('hdel', KEYS[2], '') -- a former primary refuses this write
if redis.call('hlen', KEYS[2]) <= tonumber(ARGV[1]) then
    for _, record in ipairs(redis.call('hvals', KEYS[2])) do
        local expiry, size, rest = record:match('^(%d+) (%d+) (.*)$')
        if expiry and tonumber(expiry) >= now()
                and (size == '0' or is_holder(KEYS, rest:sub(1, size))) then
            reply[#reply + 1] = rest:sub(size + 1)
        end
    end
end
return reply
