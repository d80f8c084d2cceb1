-- Also returns the approximate size of the page in bytes.
local function compute_digest(page)
    local packed = cmsgpack.pack(page)
    return redis.sha1hex(packed), #packed
end
