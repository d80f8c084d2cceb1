# What is particular to the ZooKeeper store. tests/conformance covers the contract of store.h.
if(NOT LOCKED_BUILD_ZOOKEEPER)
    return()
endif()

locked_test(zookeeper_formats formats.c)
target_link_libraries(test_zookeeper_formats PRIVATE locked_zookeeper_objects)

locked_zookeeper_test(zookeeper_store fixture.c features.c keys.c sessions.c connections.c
                      contention.c evictions.c exit.c rotation.c)
target_link_libraries(test_zookeeper_store PRIVATE locked_data_objects locked_zookeeper_objects)
target_link_options(test_zookeeper_store PRIVATE
    LINKER:--wrap=_Fork,--wrap=getaddrinfo,--wrap=zoo_amulti)
locked_target(test_zookeeper_store NO_LINK)
