-- uses: batch
-- Publishes on the channel that is named like the key.
return each(function(keys, message)
    return publish(keys[1], message)
end)
