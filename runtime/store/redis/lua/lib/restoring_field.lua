-- uses: clock
-- A restoration that another holder rejects adds a restoring field to that holder's hash, so that
-- the key outlives its release. No renewal or verification accepts the field. The hash then always
-- has a mode, without which version 0.1 rejects a second field as not a lock.

-- Redisson's RLock deletes the whole key once its count is 0. So while the hash has restoring
-- fields, the count of such a holder is higher by 1.
local JAVA_OWNER_PATTERN = '^[%x-]+:%d+$'

-- The field's value is this prefix and its deadline in ms. The scripts of Redisson and version 0.1
-- parse it as a count of exactly 1, because the other digits exceed a double's precision.
local RESTORING_VALUE_PREFIX = '1.00000000000000000000'

-- Nil for the value of any other field.
local function parse_restoring_deadline(value)
    return tonumber(value:match('^' .. RESTORING_VALUE_PREFIX .. '(%d+)$') or '')
end

-- The larger of `min_ttl` and the time until the last restoring field of the hash expires.
local function get_restoring_ttl(key, min_ttl)
    local ttl, fields = tonumber(min_ttl), redis.call('hgetall', key)
    for i = 2, #fields, 2 do
        local deadline = parse_restoring_deadline(fields[i])
        ttl = deadline and math.max(ttl, deadline - now()) or ttl
    end
    return ttl
end

local function get_restoring_field(holder)
    return holder:gsub(':kept$', ''):gsub(':write$', '') .. ':restoring'
end

-- Undoes add_restoring_field(), except that the lease key is left. True if the field existed.
local function remove_restoring_field(key, holder)
    if redis.pcall('hdel', key, get_restoring_field(holder)) ~= 1 then
        return false
    elseif redis.call('hlen', key) > 2 then
        return true
    end
    local fields = redis.call('hkeys', key)
    local other = fields[fields[1] == 'mode' and 2 or 1]
    if not other then
        redis.call('del', key)
    elseif redis.call('hget', key, 'mode') == 'write' and not other:find(':write') and
           not other:find(':restoring$') then
        redis.call('hdel', key, 'mode')
        if other:find(JAVA_OWNER_PATTERN) and redis.call('hincrby', key, other, -1) <= 0 then
            redis.call('del', key)
        end
    end
    return true
end

-- The key's PTTL, once its expired restoring fields are removed. Those of a killed process would
-- otherwise last as long as the other holder's TTL, which a Java thread resets whenever it locks.
-- The sample exceeds the 3 fields of a Java writer that also reads.
local function get_lock_ttl(key)
    local ttl = redis.call('pttl', key)
    local sample = ttl >= 0 and redis.pcall('hrandfield', key, 4, 'withvalues') or {}
    for i = 1, #sample, 2 do
        local deadline = parse_restoring_deadline(sample[i + 1])
        if deadline and deadline < now() and
           remove_restoring_field(key, (sample[i]:gsub(':restoring$', ''))) then
            return get_lock_ttl(key)
        end
    end
    return ttl
end
