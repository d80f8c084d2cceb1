-- A proxy passes on neither INFO nor SCAN. The key only selects the server.
-- Replies {run id}, or with a cursor, glob and count {run id, next cursor, name...}.
local reply = {redis.call('info', 'server'):match('run_id:(%x+)')}
if ARGV[1] then
    local page = redis.call('scan', ARGV[1], 'match', ARGV[2], 'count', ARGV[3], 'type', 'hash')
    reply[2] = page[1]
    for _, name in ipairs(page[2]) do
        reply[#reply + 1] = name
    end
end
return reply
