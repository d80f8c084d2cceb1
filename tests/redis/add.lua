-- uses: batch
-- Adds to a counter and gives its new value.
return each(function(keys, amount)
    if amount == 'bad' then
        error('INVALID the amount is bad')
    end
    return redis.call('incrby', keys[1], amount)
end)
