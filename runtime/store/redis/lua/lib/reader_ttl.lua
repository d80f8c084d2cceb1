-- uses: clock
-- A reader of Redisson or version 0.1 has no score in `deadlines`, and one lease key for each of
-- its acquisitions. A client can declare those keys only after a script has listed them.

local MAX_LEASE_KEY_COUNT = 1000

-- The lease keys that get_reader_ttl() needed and that are not in KEYS.
local undeclared_keys = {}
local declared_keys

local function is_declared(key)
    if not declared_keys then
        declared_keys = {}
        for _, declared_key in ipairs(KEYS) do
            declared_keys[declared_key] = true
        end
    end
    return declared_keys[key]
end

-- The remaining lease of any reader in ms, 0 if it has expired, or nil if a lease key for one of
-- its `entry_count` acquisitions is undeclared.
local function get_reader_ttl(deadlines, reader, entry_count)
    local deadline = redis.call('zscore', deadlines, reader)
    if deadline then
        return math.max(deadline - now() + 1, 0)
    end
    local lease_prefix, max_ttl = deadlines:match('^(.*:)') .. reader .. ':rwlock_timeout:', 0
    for entry_index = 1, tonumber(entry_count) or 0 do
        local lease = lease_prefix .. entry_index
        if is_declared(lease) then
            max_ttl = max_ttl and math.max(max_ttl, redis.call('pttl', lease))
        elseif #undeclared_keys < MAX_LEASE_KEY_COUNT then
            undeclared_keys[#undeclared_keys + 1], max_ttl = lease, nil
        else
            return nil
        end
    end
    return max_ttl
end
