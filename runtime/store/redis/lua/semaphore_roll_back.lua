-- uses: batch counter counted_queue
return deduplicate_rollback(function(keys, channel, amount)
    return publish(channel, redis.call('incrby', keys[1], amount))
end, function(keys, amount, client_channel)
    if client_channel and keys[4] then
        open_counted_queue(keys[4]).leave(amount, client_channel)
    end
end)
