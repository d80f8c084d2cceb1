-- A replicated write that leaves the list as it was. ARGV has the commands for one of its ends.
local key, push, pop = KEYS[1], ARGV[1], ARGV[2]
redis.call(pop, key, 0) -- a full server refuses only a script's first write
redis.call(push, key, '')
redis.call(pop, key)
return 0
