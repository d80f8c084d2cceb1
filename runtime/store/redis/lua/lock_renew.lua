-- uses: batch expiry holder
return each(function(keys, holder, ttl)
    if not has_holder(keys[1], holder) then
        return -1
    end
    extend_ttl(keys[1], ttl)
    return 0
end)
