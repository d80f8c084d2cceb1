-- uses: idempotency
return describe_record(KEYS[1], (read_record(KEYS[1])))
