-- uses: clock
-- A holder's record is "<time of its acquisition> <client id> <description>".

-- Returns the age in ms, the client id and the description; or -1 and two empty strings.
local function read_holder_record(records_key, holder)
    local record = redis.pcall('hget', records_key, (holder:gsub(':write$', '')))
    local since, client, description =
        (type(record) == 'string' and record or ''):match('^(%d+) (%S+) (.*)$')
    if not since then
        return -1, '', ''
    end
    return math.max(now() - since, 0), client, description
end

-- Whether a member of the set of permits is a further unit of a grant whose cost is above 1.
local function is_extra_unit(permit)
    return permit:find('^#%d+$', 17) ~= nil
end

local function format_permit_id(permit)
    return (permit:gsub('.', function(byte) return string.format('%02x', byte:byte()) end))
end
