-- uses: clock holder holder_record lock rate_window reader_ttl
-- Returns the state of KEYS[2] and writes nothing. The reply is: kind, mode, TTL, queue
-- length, used, limit and period, then for each holder its id, TTL, retained flag (0 or 1), age,
-- client id and description.
-- KEYS[1] only routes the call. Further KEYS are lease keys of readers. If it needs some and
-- has none, it returns 'undeclared' and their names instead.
local FIXED_KEY_COUNT = 9
local key, permits_key, queue_key, reader_deadlines_key, grants_key, records_key = unpack(KEYS, 2)
local available_key, demands_key = KEYS[8], KEYS[9]
local has_prefix = ARGV[1]
local ttl = redis.call('pttl', key)
local reply = {ttl == -2 and 'free' or 'other', '', ttl, 0, 0, 0, 0}
local KIND, MODE, QUEUED, USED, LIMIT, PER = 1, 2, 4, 5, 6, 7

local function read_number(...)
    return tonumber((redis.pcall(...))) or 0
end

local function add_holder(holder, holder_ttl, id)
    id = id or holder
    reply[#reply + 1] = id
    reply[#reply + 1] = holder_ttl
    reply[#reply + 1] = id:sub(-#KEPT_SUFFIX) == KEPT_SUFFIX and 1 or 0
    for _, value in ipairs({read_holder_record(records_key, holder_ttl ~= 0 and holder or '')}) do
        reply[#reply + 1] = value
    end
end

local function inspect_lock(mode)
    local fields = redis.call('hgetall', key)
    for i = 1, #fields, 2 do
        local id = fields[i]
        if id ~= 'mode' and mode == 'read' then
            add_holder(id, get_reader_ttl(reader_deadlines_key, id, fields[i + 1]) or ttl)
        elseif id ~= 'mode' then
            add_holder(id, ttl)
        end
    end
    reply[KIND] = 'lock'
    reply[MODE] = mode ~= 'sole' and mode or reply[QUEUED] > 0 and 'fair' or 'exclusive'
end

-- The stored available count omits the grants that have expired since the latest acquisition. This
-- reads those or the others, whichever are fewer.
local function count_used_units(rate, window_start)
    local live_count = read_number('zcount', grants_key, window_start + 1, '+inf')
    local available = tonumber((redis.pcall('get', available_key)))
    if live_count == 0 then
        return 0
    elseif available and redis.call('zcard', grants_key) < 2 * live_count then
        local expired = redis.call('zrangebyscore', grants_key, 0, window_start)
        return math.max(rate - available - sum_permits(expired), live_count)
    end
    return sum_permits(redis.call('zrangebyscore', grants_key, window_start + 1, '+inf'))
end

local function inspect_rate()
    local rate, per = unpack(redis.call('hmget', key, 'rate', 'interval'))
    if tonumber(rate) and tonumber(per) then
        reply[KIND], reply[LIMIT], reply[PER] = 'rate', tonumber(rate), tonumber(per)
        reply[USED] = count_used_units(rate, now() - per)
        reply[QUEUED] = read_number('zcount', demands_key, 1, '+inf')
    end
end

local function inspect_count(count)
    local permits = redis.pcall('zrangebyscore', permits_key, now() + 1, '+inf', 'withscores')
    for i = 1, #permits, 2 do
        local permit_ttl = permits[i + 1] - now()
        if not is_extra_unit(permits[i]) then
            add_holder(permits[i], permit_ttl < FOREVER and permit_ttl or -1,
                       format_permit_id(permits[i]))
        end
    end
    reply[KIND] = #permits > 0 and 'permits' or 'count'
    reply[USED], reply[LIMIT] = #permits / 2, count + read_number('zcard', permits_key)
end

reply[QUEUED] = read_number('llen', queue_key)
local key_type = redis.call('type', key).ok
if key_type == 'hash' then
    local is_lock, mode = pcall(get_lock_mode, key)
    if is_lock and is_lock_not_data(key, has_prefix) then
        inspect_lock(mode)
    else
        inspect_rate()
    end
elseif key_type == 'string' and redis.call('strlen', key) < 20 then
    local count = tonumber(redis.call('get', key))
    if count then
        inspect_count(count)
    end
end
if #undeclared_keys > 0 and #KEYS == FIXED_KEY_COUNT then
    return {'undeclared', unpack(undeclared_keys)}
end
return reply
