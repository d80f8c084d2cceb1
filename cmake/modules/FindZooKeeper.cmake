# Apache's multithreaded C client, as ZooKeeper::client. It has no pkg-config file. Installed too:
# whoever links the static liblocked-zookeeper needs it.
find_path(ZooKeeper_INCLUDE_DIR zookeeper/zookeeper.h)
find_library(ZooKeeper_LIBRARY zookeeper_mt)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(ZooKeeper REQUIRED_VARS ZooKeeper_LIBRARY ZooKeeper_INCLUDE_DIR
    REASON_FAILURE_MESSAGE "Locked::zookeeper needs Apache's C client (Debian: libzookeeper-mt-dev).")

if(ZooKeeper_FOUND AND NOT TARGET ZooKeeper::client)
    add_library(ZooKeeper::client UNKNOWN IMPORTED GLOBAL)
    set_target_properties(ZooKeeper::client PROPERTIES
        IMPORTED_LOCATION "${ZooKeeper_LIBRARY}"
        INTERFACE_INCLUDE_DIRECTORIES "${ZooKeeper_INCLUDE_DIR}"
        INTERFACE_COMPILE_DEFINITIONS THREADED)
endif()
