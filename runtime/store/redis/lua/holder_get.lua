-- uses: clock holder_record lock
-- Replies with the number of holders, and the id, age, client id and description of the oldest.
local records_key, key, permits_key, deadlines_key = unpack(KEYS, 2)
local reply = {0, '', -1, '', ''}

local function add_holder(holder, format_id)
    local age, client, description = read_holder_record(records_key, holder)
    if reply[1] == 0 or age > reply[3] then
        reply = {reply[1], format_id(holder), age, client, description}
    end
    reply[1] = reply[1] + 1
end

local key_type = redis.call('type', key).ok
if key_type == 'none' or (key_type == 'string' and tonumber(redis.call('get', key))) then
    for _, permit in ipairs(redis.call('zrangebyscore', permits_key, now() + 1, '+inf')) do
        if not is_extra_unit(permit) then
            add_holder(permit, format_permit_id)
        end
    end
    return reply
elseif not pcall(get_lock_mode, key) then
    return NOT_A_LOCK_ERROR
end
for _, holder in ipairs(redis.call('hkeys', key)) do
    local deadline = tonumber(redis.call('zscore', deadlines_key, holder))
    if holder ~= 'mode' and (not deadline or deadline >= now()) then
        add_holder(holder, function(id) return id end)
    end
end
return reply
