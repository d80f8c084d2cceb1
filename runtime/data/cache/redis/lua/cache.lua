-- A key is a hash. Entries start with '=', and every other field with '?':
--   ?<entry>   the ticket of a computation, as token:deadline:state
--   ?value<entry>, ?ends<entry>   an entry with a stale_ttl; see cache_stale.lua
--   ?server    the run id of the server that the entries were written to
--   ?writers   id:deadline of each EVICTS body that is running
-- Deadlines are milliseconds on the server's clock.
local SERVER, WRITERS = '?server', '?writers'

local function get_time_ms()
    local time = redis.call('time')
    return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- Raises unless the key is absent or a cache's hash. A lock can have the same name, and is a hash
-- too, but none of its fields starts like an entry or a ticket.
local function check_is_cache(key)
    local field = redis.call('hrandfield', key)
    if field and not field:find('^[=?]') then
        error('INVALID the name holds something other than a cache entry', 0)
    end
end

-- Removes all entries and tickets, and sets the lease of one writer; a lease_ms of 0 removes it.
-- The key expires with the last writer's lease, and so does any entry that is stored meanwhile.
local function reset_key(key, writer_id, lease_ms)
    local now = get_time_ms()
    local writers, last_deadline = {}, now + lease_ms
    if lease_ms > 0 then
        writers[1] = writer_id .. ':' .. last_deadline
    end
    for id, deadline in (redis.call('hget', key, WRITERS) or ''):gmatch('(%d+):(%d+)') do
        if id ~= writer_id and tonumber(deadline) > now then
            writers[#writers + 1] = id .. ':' .. deadline
            last_deadline = math.max(last_deadline, tonumber(deadline))
        end
    end
    -- UNLINK goes first, because a full server refuses only a script's first write.
    local removed = redis.call('unlink', key)
    -- Also without writers: WAIT covers an earlier removal only if this script writes too.
    redis.call('hset', key, WRITERS, table.concat(writers, ' '))
    redis.call('pexpire', key, last_deadline - now)
    return removed
end
