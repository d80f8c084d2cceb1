# The libraries that the runtime links. Installed too: whoever links the static runtime needs them.
find_package(Threads REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LOCKED_HIREDIS REQUIRED IMPORTED_TARGET GLOBAL hiredis>=0.14.1)
pkg_check_modules(LOCKED_URIPARSER REQUIRED IMPORTED_TARGET GLOBAL liburiparser)
