-- A server at maxmemory refuses only a script's first write, and only one that can allocate. This
-- is such a write, and changes nothing. `key` is absent or a string.
local function check_memory(key)
    redis.call('setrange', key, 0, '')
end
