-- A rate limiter's grants: a sorted set by time, of members that Java can read. Each is a length
-- byte, an id of that length, and the number of permits.

local function encode_grant(id, cost)
    return string.char(#id) .. id .. struct.pack('I', cost or 1)
end

local function get_grant_cost(grant)
    return (struct.unpack('I', grant, #grant - 3))
end

local function sum_permits(grants)
    local sum = 0
    for _, grant in ipairs(grants) do
        sum = sum + get_grant_cost(grant)
    end
    return sum
end
