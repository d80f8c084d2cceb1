# shellcheck shell=bash disable=SC2154 # run.sh sets the variables
# Linking alone must register the ZooKeeper store, and nothing else may depend on its client.

discarding_flags="-flto -ffunction-sections -fdata-sections -Wl,--as-needed,--gc-sections"

route_zookeeper_cmake() {
    local prefix
    for prefix in "$static_prefix" "$shared_prefix"; do
        rm -rf out
        build_project "$test_directory/zookeeper" out -DCMAKE_PREFIX_PATH="$prefix" \
            -DCMAKE_C_FLAGS="$discarding_flags"
        out/connect
    done
}

route_zookeeper_pkg_config() {
    local prefix flags source=$test_directory/zookeeper/connect.c
    ln -s "$static_prefix" static
    for prefix in "$PWD/static" "$shared_prefix"; do
        export PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib
        read -ra flags <<<"$discarding_flags $(pkg-config --cflags --libs locked-zookeeper)"
        cc -std=gnu23 "$source" "${flags[@]}"
        ./a.out

        read -ra flags < <(pkg-config --cflags --libs locked)
        cc -std=gnu23 "$source" -Wl,--no-as-needed "${flags[@]}"
        [[ $(./a.out 2>&1) == *"Locked::zookeeper (CMake) or locked-zookeeper (pkg-config)"* ]]
        [[ $(ldd a.out) != *libzookeeper* ]]
    done
}

route_zookeeper_meson() {
    cp "$test_directory"/zookeeper/{meson.build,connect.c} .
    PKG_CONFIG_PATH=$shared_prefix/lib/pkgconfig meson setup out
    meson compile -C out
    out/connect
}

route_zookeeper_lockedctl() {
    [[ $(ldd "$shared_prefix/bin/lockedctl") != *libzookeeper* ]]
    ln -s "$shared_prefix/bin/lockedctl" link
    cp "$shared_prefix/bin/lockedctl" copy
    [[ $(LOCKED_URL=zookeeper:// ./link list 2>&1) == *"names no host"* ]]
    [[ $(LOCKED_URL=zookeeper:// ./copy list 2>&1) == *"install the package locked-zookeeper"* ]]
}
