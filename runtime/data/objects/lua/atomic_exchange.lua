-- uses: counter
local previous = get_counter(KEYS[1])
redis.call('set', KEYS[1], ARGV[1], 'keepttl')
return previous
