-- Checks the ACL on Redis 6.2 for a user without MULTI, by running each command in a form that has
-- no effect or that is undone at once. Redis 6.2 grants keys independently of commands, so one
-- probe for each command is enough.
local ABSENT_FIELD = '\0locked-acl-probe'

local function describe_denial(command)
    return "NOPERM the transaction needs the command '" .. command .. "'"
end

-- Returns the error text if the ACL or maxmemory refuses the command, or nil and its reply.
local function try_command(command, ...)
    local reply = redis.pcall(command, ...)
    local message = type(reply) == 'table' and reply.err or ''
    if message:find("can't run this command", 1, true) then
        return describe_denial(command)
    end
    return message:match('OOM command.*'), reply
end

-- `undo_command` has no effect with ABSENT_FIELD, and reverts the addition with `undo_argument`.
local function probe_addition(key, command, undo_command, undo_argument)
    if try_command(undo_command, key, ABSENT_FIELD) then
        return describe_denial('multi') .. " or '" .. undo_command .. "' to check its ACL"
    end
    local error_text, reply = try_command(command, key, ABSENT_FIELD)
    if type(reply) == 'number' and reply > 0 then
        redis.call(undo_command, key, undo_argument)
    end
    return error_text
end

-- By action and key type. SET and HSET fail for their arguments, which Redis checks after the ACL.
local function create_probes()
    return {
        put_string = function(key) return try_command('set', key, '', '?') end,
        put_hash = function(key) return try_command('hset', key, '', '', '') end,
        put_set = function(key) return probe_addition(key, 'sadd', 'srem', ABSENT_FIELD) end,
        put_list = function(key) return probe_addition(key, 'rpush', 'rpop', 1) end,
        remove_hash = function(key) return try_command('hdel', key, ABSENT_FIELD) end,
        remove_set = function(key) return try_command('srem', key, ABSENT_FIELD) end,
    }
end

-- A full server refuses only a script's first write, which must therefore not be a removal.
local function probe_memory(visit_rows)
    local error_text
    visit_rows(function(key, _, action)
        if action == 'put' then
            error_text = try_command('set', key, '', '?')
            return 1
        end
    end)
    return error_text and error_text:match('^OOM.*')
end

-- Returns the error text unless every write is allowed. UNLINK has no form without effect, so its
-- probe comes last and is the transaction's first write. The second result is its key.
local function probe_writes(visit_rows)
    local probes, error_text, deleted_key = create_probes(), probe_memory(visit_rows), nil
    visit_rows(function(key, key_type, action)
        local name = action .. '_' .. (key_type or '')
        error_text = error_text or probes[name] and probes[name](key)
        probes[name] = nil
        deleted_key = action == 'delete' and key or deleted_key
    end)
    return error_text or deleted_key and try_command('unlink', deleted_key), deleted_key
end
