locked_layer(redis)
locked_embed_lua(locked_redis redis_lua SCRIPTS transport/backend_info.lua)
