-- uses: list
-- The elements between two indexes if they still have this digest, and otherwise none.
local page = redis.call('lrange', KEYS[1], ARGV[1], ARGV[2])
return compute_digest(page) == ARGV[3] and page or {}
