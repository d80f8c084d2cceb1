-- uses: bucket acl_probe
-- ARGV is rows of an action, a field and a value. A "key" row has a Redis type for its field, and
-- starts the rows of the next key. A bucket's field is its TTL. A first row "probe" asks for
-- acl_probe.lua.
-- Returns 0 once all is written, n if the nth key has changed, and -n if it has another type.
local read = {
    string = function(key) return redis.call('get', key) end,
    hash = function(key, field) return redis.call('hget', key, field) end,
    set = function(key, member) return redis.call('sismember', key, member) == 1 and '' end,
}
local put = {
    string = function(key, ttl, value) set_bucket(key, value, ttl) end,
    hash = function(key, field, value) redis.call('hset', key, field, value) end,
    set = function(key, member) redis.call('sadd', key, member) end,
    list = function(key, _, element) redis.call('rpush', key, element) end,
}
local removal_commands = {
    hash = {size = 'hlen', remove = 'hdel'},
    set = {size = 'scard', remove = 'srem'},
}

-- Calls visit(key, type, action, field, value) for each row, until it returns 1 or -1.
-- Returns that sign times the index of the key.
local function visit_rows(visit)
    local key_index, key_type = 0, nil
    for i = 1, #ARGV, 3 do
        if ARGV[i] == 'key' then
            key_index, key_type = key_index + 1, ARGV[i + 1]
        end
        local sign = visit(KEYS[key_index], key_type, ARGV[i], ARGV[i + 1], ARGV[i + 2])
        if sign then
            return sign * key_index
        end
    end
end

-- Redis checks the ACL only when it executes a command. acl_check_cmd needs Redis 7.0: for
-- an older server, the client has checked the writes with MULTI, or asks for probes.
local may_run = redis.acl_check_cmd
local put_command = {string = 'set', hash = 'hset', set = 'sadd', list = 'rpush'}
local denied_command

local function check_acl(command, ...)
    if may_run and not may_run(command, ...) then
        denied_command = command
    end
end

local refusal = visit_rows(function(key, key_type, action, field, value)
    if action == 'key' and key_type ~= '' then
        local actual = redis.call('type', key).ok
        return actual ~= key_type and actual ~= 'none' and -1
    elseif action == 'was' or action == 'absent' then
        return read[key_type](key, field) ~= (action == 'was' and value) and 1
    elseif action == 'put' then
        check_acl(put_command[key_type], key, '', '')
    elseif action == 'remove' then
        if type(redis.pcall(removal_commands[key_type].size, key)) ~= 'number' then
            denied_command = removal_commands[key_type].size
        end
        check_acl(removal_commands[key_type].remove, key, '')
    elseif action == 'delete' then
        check_acl('unlink', key)
    end
end)
if denied_command then
    return {err = describe_denial(denied_command)}
elseif refusal then
    return refusal
end
local probe_error, unlinked_key
if ARGV[1] == 'probe' and not may_run then
    probe_error, unlinked_key = probe_writes(visit_rows)
end
if probe_error then
    return {err = probe_error}
end

-- Nothing below may fail halfway. A full server refuses only the first write, so additions come
-- first. While a slot migrates, accessing a key that was just emptied aborts the script.
visit_rows(function(key, key_type, action, field, value)
    if action == 'put' then
        put[key_type](key, field, value)
    end
end)
local remaining = {}
visit_rows(function(key, key_type, action, field)
    if action == 'delete' and key ~= unlinked_key then
        redis.call('unlink', key)
    elseif action == 'remove' then
        remaining[key] = remaining[key] or redis.call(removal_commands[key_type].size, key)
        if remaining[key] > 0 then
            local removed = redis.call(removal_commands[key_type].remove, key, field)
            remaining[key] = remaining[key] - removed
        end
    end
end)
return 0
