#!/usr/bin/env bash
# run.sh WORK_DIR [ROUTE...], from the repository root; `./run adoption` calls it.
# Builds and tests the bank transfer example with each supported build setup (a route).
set -Eeuo pipefail

work_directory=$1
shift
checkout=$PWD
test_directory=$checkout/tests/adoption
example=$checkout/examples/bank_transfer
static_prefix="$work_directory/static install"
shared_prefix=$work_directory/shared-install

# Locked is built several times, unoptimised and with a shared ccache, so only the first is slow.
export CCACHE_DIR=$work_directory/ccache CCACHE_NOHASHDIR=1 CMAKE_GENERATOR=Ninja
fast_build_options=(-DCMAKE_BUILD_TYPE=None -DCMAKE_C_COMPILER_LAUNCHER=ccache)

source tests/adoption/routes.sh
source tests/adoption/contents.sh
source tests/adoption/zookeeper.sh

fail() {
    echo "$*" >&2
    return 1
}

# build_project SOURCE_DIR BUILD_DIR [CMAKE_ARGUMENT...]
build_project() {
    cmake -S "$1" -B "$2" "${@:3}"
    cmake --build "$2" --parallel "$(nproc)"
}

# build_locked BUILD_DIR PREFIX [CMAKE_ARGUMENT...]: installs, then moves the install to PREFIX.
build_locked() {
    build_project "$checkout" "$1" -DLOCKED_BUILD_TESTS=OFF -DCMAKE_INSTALL_LIBDIR=lib \
        "${fast_build_options[@]}" "${@:3}"
    rm -rf "$2"
    cmake --install "$1" --prefix "$2.original"
    mv "$2.original" "$2"
}

# Runs the example's own test on the program in the directory given.
check_example() {
    (cd "$checkout" && "$static_prefix/bin/lockedctl" sandbox -- bash tests/examples/bank_transfer.sh "$1")
}

install_locked() {
    build_locked "$work_directory/static" "$static_prefix"
    build_locked "$work_directory/shared" "$shared_prefix" -DBUILD_SHARED_LIBS=ON
}

# Runs a function in a fresh directory, and shows its output only if it fails.
run_route() {
    local directory=$work_directory/routes/$1 start=$SECONDS status
    rm -rf "$directory"
    mkdir -p "$directory"
    set +e
    (
        set -e
        trap 'echo "failed: $BASH_COMMAND" >&2' ERR
        cd "$directory"
        "$1"
    ) >"$directory.log" 2>&1
    status=$?
    set -e
    if [[ $status -eq 0 ]]; then
        echo "ok ${1#route_} ($((SECONDS - start)) s)"
    else
        tail -n 40 "$directory.log"
        echo "FAILED ${1#route_}"
        failed=$((failed + 1))
    fi
}

mapfile -t routes < <(compgen -A function route_)
for name; do
    declare -F "route_$name" >/dev/null || fail "no route '$name'; the routes are: ${routes[*]#route_}"
done
[[ $# -eq 0 ]] || routes=("${@/#/route_}")

failed=0
run_route install_locked
[[ $failed -eq 0 ]]
for route in "${routes[@]}"; do
    run_route "$route"
done
echo "adoption: $((${#routes[@]} - failed)) passed, $failed failed"
[[ $failed -eq 0 ]]
