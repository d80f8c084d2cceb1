-- Whether the key is a hash with this field. Any other object may have that name by chance.
return redis.pcall('hexists', KEYS[1], ARGV[1]) == 1 and 1 or 0
