-- uses: server_report
-- Lets one script call serve many requests of the same shape. ARGV starts with their number and
-- a mode; each request's keys and arguments follow. The mode is "1" if the server has sharded
-- pub/sub in use, and otherwise "0". Behind a proxy it is "s" or "p" instead, followed by:
--   GRACE,RECENT   restart_grace, and the uptime below which a start is recent, in milliseconds
--   r              if the client needs read_server_report()
--   :TOKEN         for each check that a server has passed; see pipeline/check_tokens.h

-- Returns how many subscribers received it. A denied PUBLISH counts as 0 and is no error.
local function publish(channel, message)
    local receiver_count = tonumber(redis.pcall('publish', channel, message)) or 0
    local mode = ARGV[2]
    if mode ~= '0' and (mode == '1' or mode:sub(1, 1) == 's') then
        -- SUBSCRIBE and SSUBSCRIBE are separate namespaces, and Redisson uses either.
        local sharded_count = tonumber(redis.pcall('spublish', channel, message)) or 0
        receiver_count = math.max(receiver_count, sharded_count)
    end
    return receiver_count
end

-- Calls run(keys, arguments...) for each request. The reply has, for each, run's integer or the
-- text of its error: one request's error does not affect the others. A reply that is a bare integer
-- holds for all of them.
local function run_requests(run)
    local all_keys, arguments, pcall, unpack = KEYS, ARGV, pcall, unpack
    local count = arguments[1] == '1' and 1 or arguments[1] + 0 -- a conversion calls strtod()
    local key_count, argument_count = #all_keys / count, (#arguments - 2) / count
    local keys, results = all_keys, nil
    for i = 0, count - 1 do
        if i > 0 then
            for j = 1, key_count do
                keys[j] = all_keys[i * key_count + j]
            end
        elseif count > 1 then
            keys = {unpack(all_keys, 1, key_count)}
        end
        local first = 3 + i * argument_count
        local last = first + argument_count - 1
        local succeeded, result = pcall(run, keys, unpack(arguments, first, last))
        if succeeded and count == 1 then
            return result
        end
        -- Placeholders give it its final size: a table that grows is rehashed at each power of two.
        results = results or {unpack(arguments, 1, count)}
        results[i + 1] = type(result) == 'table' and result.err or result
    end
    return results
end

-- A client's connection to a proxy outlives the server, so only the script can notice a restart or
-- a new configuration. Refuses the one request within the grace period. Otherwise it returns the
-- result and the run_id, and once a second the server's report and the token that stands for it.
local function run_behind_proxy(run)
    local mode, info = ARGV[2], tostring(redis.pcall('info', 'server'))
    local grace_ms, recent_ms, report_flag = mode:match('(%d+),(%d+)(r?)')
    local uptime_s, run_id = info:match('uptime_in_seconds:(%-?%d+)'), info:match('run_id:(%x+)')
    if grace_ms ~= '0' and not uptime_s then
        return { err = 'NOPERM scripts cannot read the uptime: allow INFO, or set restart_grace=0' }
    end
    -- The uptime is a difference of two times that were each truncated to seconds. It is negative
    -- if the server's clock was set back to before its start.
    local uptime_ms = grace_ms ~= '0' and (uptime_s - 1) * 1000
    if uptime_ms and uptime_ms < tonumber(recent_ms)
        and not (run_id and mode:find(':' .. run_id:sub(1, 15), 1, true)) then
        local fraction_ms = info:match('server_time_usec:%d+(%d%d%d)%d%d%d') or 0
        local remaining_ms = math.max(grace_ms - math.max(uptime_ms + fraction_ms, 0), 0)
        if run_id then
            -- The whole period remains if the uptime may include loading; see
            -- may_have_loaded_data() in server_info.c. The client times even a period of 0, so that
            -- keys written later do not count as loaded.
            local persistence = tostring(redis.pcall('info', 'persistence'))
            local has_loaded_keys = persistence:find('rdb_last_load_keys_%a+:[1-9]')
                or (not persistence:find('rdb_last_load_keys_', 1, true)
                    and tostring(redis.pcall('info', 'keyspace')):find(':keys=', 1, true))
            if has_loaded_keys or persistence:find('aof_enabled:1', 1, true) then
                remaining_ms = grace_ms
            end
            local token_ms = recent_ms - uptime_ms -- for how long grants need the run's token
            return { err = 'GRACE ' .. remaining_ms .. ' ' .. token_ms .. ' ' .. run_id }
        elseif remaining_ms > 0 then
            return { err = 'GRACE ' .. remaining_ms }
        end
    end
    local result = run_requests(run)
    result = type(result) == 'table' and (result[1] or result.err) or result
    local token = run_id and uptime_s and uptime_s:sub(-3) .. '@' .. run_id:sub(1, 10)
    if report_flag == '' or (token and mode:find(':' .. token, 1, true)) then
        return { result, run_id }
    end
    return { result, run_id or '', read_server_report(), token }
end

local function each(run)
    return (#ARGV[2] == 1 and run_requests or run_behind_proxy)(run)
end
