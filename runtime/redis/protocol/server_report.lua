-- Returns what locked_info_read() needs of INFO for this server's eviction policy and replicas.
-- What scripts may not read is left out. Clients may truncate the end of the report.
local function read_server_report()
    local memory = tostring(redis.pcall('info', 'memory'))
    local start = memory:find('\nmaxmemory', 1, true)
    return (memory:match('\nmaxmemory:%d+', start) or '')
        .. (memory:match('\nmaxmemory_policy:%S+', start) or '')
        .. '\n' .. tostring(redis.pcall('info', 'replication'))
end
