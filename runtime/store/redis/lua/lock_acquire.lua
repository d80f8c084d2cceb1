-- Nearly always the keys are distinct and free. That case goes before the libraries, because
-- defining their functions on every call costs the server as much as the work itself.
-- Behind a proxy, where ARGV[2] is longer, each() must run to enforce restart_grace.
local free = #ARGV == 2 + 2 * #KEYS and #KEYS == ARGV[1] + 0 and #ARGV[2] == 1
if free and #KEYS > 1 then
    local seen = {}
    for _, key in ipairs(KEYS) do
        free, seen[key] = free and not seen[key], true
    end
end
if free and redis.call('exists', unpack(KEYS)) == 0 then
    for i = 1, #KEYS do
        redis.call('hset', KEYS[i], ARGV[2 * i + 1], '1')
        redis.call('pexpire', KEYS[i], ARGV[2 * i + 2])
    end
    return 0
end

-- uses: batch lock
return each(acquire_exclusive)
