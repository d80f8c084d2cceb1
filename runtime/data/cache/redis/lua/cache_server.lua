-- A connection to a proxy or to a service's endpoint does not identify the server; only a script
-- can. Returns what locked_info_hash_run_id() does, or nil if scripts cannot read the run id.
local function read_run_id()
    local info = redis.pcall('info', 'server')
    local digits = type(info) == 'string' and info:match('\nrun_id:(%x+)')
    return digits and string.format('%.0f', tonumber(digits:sub(1, 12), 16) + 1) or nil
end
