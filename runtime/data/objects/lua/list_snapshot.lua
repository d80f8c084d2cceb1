-- uses: list
-- The leading pages of a list, then one string with the digest of each other page, then its length.
local key, page_size = KEYS[1], tonumber(ARGV[1])
local max_reply_count, max_reply_bytes = tonumber(ARGV[2]), tonumber(ARGV[3])
local max_count, max_bytes = tonumber(ARGV[4]), tonumber(ARGV[5])

local function refuse(limit)
    return {err = 'INVALID the list is too large to iterate: it has more than ' .. limit}
end

local length = redis.call('llen', key)
if length > max_count then
    return refuse(ARGV[4] .. ' elements')
end
local reply, digests, byte_count = {}, {}, 0
for first = 0, length - 1, page_size do
    local page = redis.call('lrange', key, first, first + page_size - 1)
    if first < max_reply_count and byte_count <= max_reply_bytes then
        for i = 1, #page do
            reply[first + i] = page[i]
            byte_count = byte_count + #page[i]
        end
    else
        local digest, size = compute_digest(page)
        digests[#digests + 1], byte_count = digest, byte_count + size
        if byte_count > max_bytes then
            return refuse(ARGV[5] .. ' bytes')
        end
    end
end
reply[#reply + 1] = table.concat(digests)
reply[#reply + 1] = tostring(length)
return reply
