# `cpack` makes one Debian package of each component of the install. Not installed itself.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME locked)
set(CPACK_PACKAGE_CONTACT "Locked" CACHE STRING "The Maintainer field of the packages")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "The shared libraries, and lockedctl for operators.")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION libs)

set(CPACK_DEBIAN_DEV_DESCRIPTION "Headers, the CMake package and pkg-config files.")
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS "locked-runtime (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_DEV_PACKAGE_RECOMMENDS "locked-tools (= ${PROJECT_VERSION})")
if(NOT BUILD_SHARED_LIBS)
    string(APPEND CPACK_DEBIAN_DEV_PACKAGE_DEPENDS
        ", libhiredis-dev, liburiparser-dev, libssl-dev, pkg-config")
endif()

set(CPACK_DEBIAN_TOOLS_DESCRIPTION "locked-gen and locked-cc, which weave annotations at build time.")

set(CPACK_DEBIAN_ZOOKEEPER_DESCRIPTION "The ZooKeeper store, for services and for lockedctl.")
set(CPACK_DEBIAN_ZOOKEEPER_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_ZOOKEEPER_PACKAGE_DEPENDS "locked-runtime (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS "${PROJECT_BINARY_DIR}/runtime")

set(CPACK_DEBIAN_ZOOKEEPER-DEV_DESCRIPTION "The CMake target and pkg-config file of the ZooKeeper store.")
set(CPACK_DEBIAN_ZOOKEEPER-DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_ZOOKEEPER-DEV_PACKAGE_DEPENDS
    "locked-dev (= ${PROJECT_VERSION}), locked-zookeeper (= ${PROJECT_VERSION})")
if(NOT BUILD_SHARED_LIBS)
    string(APPEND CPACK_DEBIAN_ZOOKEEPER-DEV_PACKAGE_DEPENDS ", libzookeeper-mt-dev")
endif()

include(CPack)
