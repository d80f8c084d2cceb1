-- uses: counter counted_release
return deduplicate(function(keys, _, channel, amount)
    return announce_permits(keys[4], redis.call('incrby', keys[1], amount), channel)
end)
