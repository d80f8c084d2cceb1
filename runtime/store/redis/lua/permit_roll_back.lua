-- uses: counter counted_queue permits
return deduplicate_rollback(function(keys, channel, _, permit)
    return release_permit(keys[1], keys[4], permit, channel)
end, function(keys, _, _, client_channel)
    if client_channel and keys[5] then
        open_counted_queue(keys[5]).leave(0, client_channel)
    end
end)
