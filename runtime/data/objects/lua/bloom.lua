-- A filter is one string: a header of 16 bytes, with its size and hash count, and then the bits.
local function check_header(key, header)
    if redis.call('getrange', key, '0', '15') ~= header then
        error('INVALID the Bloom filter was deleted, has expired, or now has another size', 0)
    end
end
