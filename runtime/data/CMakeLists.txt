# Tests link these objects to the static copy of the runtime.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(locked_data_objects OBJECT ${sources})
locked_compile_options(locked_data_objects)
set_target_properties(locked_data_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_link_libraries(locked_data_objects PRIVATE locked_internal PUBLIC m)
locked_embed_lua(locked_data_objects data_scripts
    SCRIPTS
        objects/lua/atomic_exchange.lua objects/lua/atomic_swap.lua
        objects/lua/bloom_add.lua objects/lua/bloom_count.lua objects/lua/hash_has_field.lua
        objects/lua/bucket_compare_delete.lua objects/lua/bucket_swap.lua
        cache/redis/lua/cache_begin.lua cache/redis/lua/cache_evict.lua cache/redis/lua/cache_scan.lua cache/redis/lua/cache_update.lua
        cache/redis/lua/cache_patterns.lua cache/redis/lua/cache_read.lua objects/lua/delayed_extend.lua
        cache/redis/lua/idempotency_claim.lua cache/redis/lua/idempotency_read.lua cache/redis/lua/idempotency_update.lua
        objects/lua/delayed_manage.lua objects/lua/delayed_offer.lua objects/lua/delayed_remove.lua objects/lua/delayed_take.lua
        objects/lua/list_page.lua objects/lua/list_snapshot.lua objects/lua/list_touch.lua
        objects/lua/map_swap.lua objects/lua/sorted_page.lua transaction/lua/transaction.lua
    LIBRARIES
        objects/lua/bloom.lua objects/lua/bucket.lua cache/redis/lua/cache.lua cache/redis/lua/cache_ticket.lua objects/lua/counter.lua
        cache/redis/lua/cache_server.lua cache/redis/lua/cache_stale.lua objects/lua/delayed.lua objects/lua/list.lua
        cache/redis/lua/idempotency.lua transaction/lua/acl_probe.lua ../store/redis/lua/lib/clock.lua)

add_library(locked_data $<TARGET_OBJECTS:locked_data_objects>)
locked_library_options(locked_data)
set_target_properties(locked_data PROPERTIES OUTPUT_NAME locked-data EXPORT_NAME data)
add_library(Locked::data ALIAS locked_data)
target_link_libraries(locked_data PUBLIC locked PRIVATE PkgConfig::LOCKED_HIREDIS OpenSSL::Crypto Threads::Threads m)
