file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

# Tests and lockedctl-zookeeper link these objects to the static copy of the runtime.
add_library(locked_zookeeper_objects OBJECT ${sources})
locked_compile_options(locked_zookeeper_objects)
set_target_properties(locked_zookeeper_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_link_libraries(locked_zookeeper_objects PRIVATE locked_internal PUBLIC ZooKeeper::client)

add_library(locked_zookeeper $<TARGET_OBJECTS:locked_zookeeper_objects>)
locked_library_options(locked_zookeeper)
set_target_properties(locked_zookeeper PROPERTIES OUTPUT_NAME locked-zookeeper EXPORT_NAME zookeeper)
add_library(Locked::zookeeper ALIAS locked_zookeeper)
target_link_libraries(locked_zookeeper PUBLIC locked PRIVATE ZooKeeper::client Threads::Threads)

# A program calls nothing in this library, so the linker would drop it together with the
# constructor that registers the store. --undefined does not retain a shared library.
if(BUILD_SHARED_LIBS)
    target_link_options(locked_zookeeper INTERFACE
        "LINKER:--push-state,--no-as-needed,$<TARGET_LINKER_FILE:Locked::zookeeper>,--pop-state")
else()
    target_link_options(locked_zookeeper INTERFACE LINKER:--undefined=locked_zookeeper_driver)
endif()
