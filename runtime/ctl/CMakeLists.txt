pkg_check_modules(LOCKED_JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

add_library(locked_ctl OBJECT
    inspectors.c main.c output.c target.c url_source.c
    commands/list.c commands/run.c commands/sandbox.c commands/show.c
    commands/record.c commands/records.c commands/unlock.c commands/watch.c
    doctor/check_acl.c doctor/check_server.c doctor/check_standby.c doctor/doctor.c
    doctor/check_redis.c doctor/check_service.c doctor/findings.c doctor/product.c
    inspect/format.c inspect/inspect.c inspect/key_scan.c inspect/key_state.c
    inspect/inspect_reply.c inspect/name_scan.c inspect/record_format.c
    process/descendants.c process/signal_relay.c process/supervisor.c)
locked_embed_lua(locked_ctl ctl_scripts SCRIPTS inspect/inspect.lua
    LIBRARIES ../store/redis/lua/lib/clock.lua ../store/redis/lua/lib/expiry.lua ../store/redis/lua/lib/holder.lua
              ../store/redis/lua/lib/holder_record.lua ../store/redis/lua/lib/rate_window.lua
              ../store/redis/lua/lib/lock.lua ../store/redis/lua/lib/reader_ttl.lua
              ../store/redis/lua/lib/restoring_field.lua ../store/redis/lua/lib/subscriber_count.lua)
locked_compile_options(locked_ctl)
target_compile_definitions(locked_ctl PRIVATE LOCKED_VERSION_TEXT="${PROJECT_VERSION}")
target_link_libraries(locked_ctl PUBLIC locked_runtime PkgConfig::LOCKED_JANSSON)

add_executable(lockedctl)
target_link_libraries(lockedctl PRIVATE locked_ctl locked_data_objects)

# The same program with the ZooKeeper store, which lockedctl executes for a zookeeper:// URL.
if(TARGET locked_zookeeper_objects)
    add_executable(lockedctl-zookeeper
        zookeeper/check_ensemble.c zookeeper/connection.c zookeeper/inspector.c)
    locked_compile_options(lockedctl-zookeeper)
    target_link_libraries(lockedctl-zookeeper PRIVATE
        locked_ctl locked_data_objects locked_zookeeper_objects)
endif()
