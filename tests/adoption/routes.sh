# shellcheck shell=bash disable=SC2154 # run.sh sets the variables
# One function for each way to build against Locked. Each starts in an empty directory.

# build_and_check SOURCE_DIR [CMAKE_ARGUMENT...]
build_and_check() {
    build_project "$1" out -Wno-unused-cli -DEXAMPLE="$example" "${@:2}"
    check_example "$PWD/out"
}

route_find_package_static() {
    build_and_check "$example" -DCMAKE_PREFIX_PATH="$static_prefix"
    [[ $(readelf -d out/bank_transfer) != *liblocked* ]]
}

route_find_package_shared() {
    CC=clang-22 build_and_check "$example" -DCMAKE_PREFIX_PATH="$shared_prefix" -G "Unix Makefiles"
    [[ $(readelf -d out/bank_transfer) == *liblocked.so.* ]]
}

route_multi_config() {
    build_project "$example" out -DCMAKE_PREFIX_PATH="$static_prefix" -G "Ninja Multi-Config"
    check_example "$PWD/out/Debug"
}

route_fetch_content() {
    git init --quiet --initial-branch main repository
    git -C "$checkout" ls-files -z --cached --others --exclude-standard |
        tar -C "$checkout" --null --ignore-failed-read --files-from - -c | tar -C repository -x
    git -C repository add --all
    git -C repository -c user.name=test -c user.email=test@localhost commit --quiet -m "Snapshot"
    build_and_check "$test_directory/fetched" -DREPOSITORY="file://$PWD/repository"
    out/zookeeper/connect
}

route_add_subdirectory() {
    build_and_check "$test_directory/subdirectory" -DCHECKOUT="$checkout" \
        -DCMAKE_C_COMPILER_LAUNCHER=ccache -G "Unix Makefiles"
    out/zookeeper/connect
}

route_make() {
    local prefix
    ln -s "$static_prefix" static # Make cannot take a space in a path
    for prefix in "$PWD/static" "$shared_prefix"; do
        rm -f bank_transfer bank_transfer.o
        PKG_CONFIG_PATH=$prefix/lib/pkgconfig make -f "$test_directory/make/Makefile" VPATH="$example"
        LD_LIBRARY_PATH=$prefix/lib check_example "$PWD"
    done
}

route_meson() {
    cp "$test_directory/meson/meson.build" "$example/bank_transfer.c" .
    PKG_CONFIG_PATH=$shared_prefix/lib/pkgconfig CC="$shared_prefix/bin/locked-cc cc" meson setup out
    meson compile -C out
    check_example "$PWD/out"
}

route_ccache() {
    export CCACHE_DIR=$PWD/ccache
    build_project "$example" out -DCMAKE_PREFIX_PATH="$static_prefix" -DCMAKE_C_COMPILER_LAUNCHER=ccache
    ccache --zero-stats
    cmake --build out --clean-first
    ccache --print-stats | grep -P '^(direct|preprocessed)_cache_hit\t[1-9]'
    check_example "$PWD/out"
}

route_mixed_languages() {
    build_and_check "$test_directory/mixed" -DCMAKE_PREFIX_PATH="$static_prefix"
}

route_precompiled_headers() {
    build_and_check "$test_directory/mixed" -DCMAKE_PREFIX_PATH="$static_prefix" -DPRECOMPILE=ON
    rm -r out
    CC=clang-22 CXX=clang++-22 build_and_check "$test_directory/mixed" \
        -DCMAKE_PREFIX_PATH="$static_prefix" -DPRECOMPILE=ON
}

# Only Locked itself requires GCC 16: annotated C99 and a C++ caller build with gcc 12.
route_gcc_12() {
    local flags warnings=(-Wall -Wextra -Wpedantic -Werror)
    ln -s "$static_prefix" static
    read -ra flags < <(PKG_CONFIG_PATH=$PWD/static/lib/pkgconfig pkg-config --cflags --libs locked)
    static/bin/locked-cc gcc-12 -std=c99 "${warnings[@]}" -Istatic/include \
        -c "$test_directory/mixed/startup.c"
    g++-12 -std=c++11 "${warnings[@]}" -x c++ "$test_directory/mixed/startup.cpp" - -x none startup.o \
        "${flags[@]}" <<<'int main() {}'
    static/bin/lockedctl sandbox -- ./a.out
}

route_unity() {
    build_and_check "$test_directory/mixed" -DCMAKE_PREFIX_PATH="$static_prefix" -DCMAKE_UNITY_BUILD=ON
}

# Unpacks rather than installs, so that the machine stays as it is.
route_debs() {
    cpack --config "$work_directory/shared/CPackConfig.cmake" -B packages
    local package
    for package in runtime dev tools; do
        dpkg-deb --extract packages/locked-"$package"_*.deb root
    done
    [[ $(dpkg-deb --field packages/locked-runtime_*.deb Depends) == *libhiredis* ]]
    [[ $(dpkg-deb --field packages/locked-runtime_*.deb Depends) != *clang* ]]
    [[ $(dpkg-deb --field packages/locked-tools_*.deb Depends) == *libclang* ]]
    [[ $(dpkg-deb --field packages/locked-dev_*.deb Depends) == *locked-runtime* ]]
    [[ $(dpkg-deb --field packages/locked-runtime_*.deb Depends) != *zookeeper* ]]
    [[ $(dpkg-deb --field packages/locked-dev_*.deb Depends) != *zookeeper* ]]
    [[ $(dpkg-deb --field packages/locked-zookeeper_*.deb Depends) == *libzookeeper-mt* ]]
    apt-get install --simulate ./packages/*.deb
    build_and_check "$example" -DCMAKE_PREFIX_PATH="$PWD/root/usr"
    for package in zookeeper zookeeper-dev; do
        dpkg-deb --extract packages/locked-"$package"_*.deb root
    done
    build_project "$test_directory/zookeeper" zookeeper -DCMAKE_PREFIX_PATH="$PWD/root/usr"
    zookeeper/connect
}

route_cross() {
    local cross=(--toolchain "$test_directory/aarch64.cmake") target=$work_directory/aarch64-install
    build_locked "$work_directory/aarch64" "$target" "${cross[@]}"
    build_project "$example" out "${cross[@]}" -DCMAKE_PREFIX_PATH="$target" \
        -DLOCKED_HOST_PREFIX="$static_prefix"
    [[ $(readelf -h out/bank_transfer) == *AArch64* ]]
    printf '#!/bin/sh\nexec qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=%q %q "$@"\n' \
        "/lib:$ARM64_LIBRARIES/usr/lib/aarch64-linux-gnu" "$PWD/out/bank_transfer" >bank_transfer
    chmod +x bank_transfer
    check_example "$PWD"
}

# assert_configure_error MESSAGE SOURCE_DIR [CMAKE_ARGUMENT...]: configuring must fail, with MESSAGE.
assert_configure_error() {
    local output
    rm -rf out
    if output=$(cmake -S "$2" -B out "${@:3}" 2>&1); then
        fail "configuring succeeded; expected the error: $1"
    fi
    [[ $(tr -s ' \n' ' ' <<<"$output") == *$1* ]] || fail "expected the error '$1'; got: $output"
}

route_runtime_only() {
    local runtime=(-DCMAKE_PREFIX_PATH="$PWD/runtime")
    build_locked locked "$PWD/runtime" -DLOCKED_BUILD_GENERATOR=OFF \
        -DCMAKE_DISABLE_FIND_PACKAGE_ZooKeeper=ON
    assert_configure_error "libzookeeper-mt-dev" "$test_directory/zookeeper" "${runtime[@]}"
    [[ $(<locked/CMakeCache.txt) != *LibClang_LIBRARY* ]]
    build_project "$checkout/examples/event_loop" plain_calls "${runtime[@]}" \
        -DLOCKED_HOST_PREFIX="$PWD/runtime"
    assert_configure_error "locked-gen was not found" "$example" "${runtime[@]}" \
        -DLOCKED_HOST_PREFIX="$PWD/runtime"
    rm -r out
    PATH=$static_prefix/bin:$PATH build_and_check "$example" "${runtime[@]}"
}

route_configure_errors() {
    local installed=(-DCMAKE_PREFIX_PATH="$static_prefix")
    mkdir -p host/bin project
    printf '#!/bin/sh\necho locked-gen 0.0.1\n' >host/bin/locked-gen
    chmod +x host/bin/locked-gen
    assert_configure_error "is version 0.0.1" "$example" "${installed[@]}" \
        -DLOCKED_HOST_PREFIX="$PWD/host"
    printf '#!/bin/sh\nexit 127\n' >host/bin/locked-gen
    assert_configure_error "does not run on this machine" "$example" "${installed[@]}" \
        -DLOCKED_HOST_PREFIX="$PWD/host"
    assert_configure_error "requires GCC 16 or clang 22, or newer; found GNU 12." "$checkout" \
        -DCMAKE_C_COMPILER=gcc-12
    assert_configure_error "-DLOCKED_BUILD_TESTS=OFF" "$checkout" -DLOCKED_BUILD_GENERATOR=OFF \
        -DLOCKED_BUILD_TESTS=ON

    assert_project_error() {
        printf '%s\n' "cmake_minimum_required(VERSION 4.4)" "${@:2}" >project/CMakeLists.txt
        assert_configure_error "$1" project "${installed[@]}"
    }
    local find="find_package(Locked REQUIRED)" program="add_executable(app \"$example/bank_transfer.c\")"
    assert_project_error "compatible with requested version" "project(p C)" "find_package(Locked 99 REQUIRED)"
    assert_project_error "missing" "project(p C)" "$find" "locked_target(missing)"
    assert_project_error "compiles no sources" \
        "project(p C)" "$find" "add_library(app INTERFACE)" "locked_target(app)"
    assert_project_error "add C to" "project(p CXX)" "$find" "$program" "locked_target(app)"
    assert_project_error "gcc" \
        "project(p C)" "$find" "$program" "set(CMAKE_C_COMPILER_ID TinyCC)" "locked_target(app)"
    assert_project_error "Ninja" \
        "project(p C)" "$find" "$program" "set(CMAKE_GENERATOR Xcode)" "locked_target(app)"
}
