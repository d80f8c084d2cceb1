#!/bin/bash
# The build targets that locked_target gives.
# shellcheck source=tests/review/common.sh
. "$(dirname "$0")/common.sh"

test_directory_is_the_same_from_any_build() {
    configure_shop one one/build -G Ninja -DCMAKE_C_COMPILER=gcc
    configure_shop "other/the shop" elsewhere -G "Unix Makefiles" -DCMAKE_C_COMPILER=clang-22 \
        -DCMAKE_BUILD_TYPE=Release -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
    assert_exit 0 cmake --build one/build --target locked-review
    assert_exit 0 cmake --build elsewhere --target locked-review
    diff -r one/review "other/the shop/review"
    [ -f one/review/woven/src/orders.c ] && [ -f one/review/woven/_build/nightly.c ]
    # This edge passes through a library that is not woven.
    assert_file_contains one/review/report.txt "LOCKED 'order:%ld' -> LOCKED 'item:%ld'"
    assert_exit 0 cmake --build one/build --target locked-review-check

    sed -i 's/lease=5000/lease=6000/' one/src/orders.c
    assert_fails_with 'woven/src/orders.c is stale' \
        cmake --build one/build --target locked-review-check
    printf '%s\n' 'LOCKED(keys="item:%ld")' 'int swap(long item, long other) { return reserve(other, 1); }' \
        >>one/src/stock.c
    assert_fails_with 'src/stock.c:9:42: error:' cmake --build one/build --target locked-review
    assert_file_contains one/review/report.html 'nested in itself'
}

test_strict_review_fails_on_a_warning() {
    configure_shop shop build -G Ninja
    printf '%s\n' 'LOCKED(keys="slot:%d%d")' 'int book(int row, int column) { return 0; }' >>shop/src/stock.c
    assert_exit 0 cmake --build build --target locked-review
    cmake -DLOCKED_REVIEW_STRICT=ON build >/dev/null
    assert_fails_with '[ambiguous-key]' cmake --build build --target locked-review
    assert_fails_with '[ambiguous-key]' cmake --build build --target locked-review-check
}

run_tests
