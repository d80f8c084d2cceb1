#!/usr/bin/env bash
# From the repository root: how ./run handles tools that are missing or too old. It runs a copy of
# ./run on a PATH of mock tools, without apt-get, so that nothing is installed.
set -euo pipefail
repository=$PWD
source tests/examples/checks.sh

mkdir bin
cp -r "$repository/run" "$repository/.ci" .
sed -i 's|:/usr/sbin||' .ci/packages.sh
for program in bash chmod dirname env flock grep head ln mkdir rm sort touch; do
    ln -s "$(command -v "$program")" bin
done

# mock_program PATH OUTPUT
mock_program() {
    printf '#!/bin/sh\necho "%s"\n' "$2" >"$1"
    chmod +x "$1"
}

# Prints the exit status of `./run COMMAND` and the last line of its output.
run_command() {
    local output status=0
    output=$(PATH=$PWD/bin ./run "$1" 2>&1) || status=$?
    echo "$status ${output##*$'\n'}"
}

unset CC
advice="Install it, or put micromamba on PATH to have it installed."
assert_matches "missing gcc" "1 run: gcc 16 or newer is required; it is not on PATH. $advice" "$(run_command demo)"

mock_program bin/gcc "gcc (Debian 12.2.0-14+deb12u1) 12.2.0"
assert_matches "old gcc" "1 run: gcc 16 or newer is required; found 12.2.0 at .*/bin/gcc. $advice" \
    "$(run_command demo)"

mock_program bin/clang "Debian clang version 19.1.7 (3~deb12u1)"
assert_matches "old CC" "1 run: clang 22 or newer is required; found 19.1.7 at .*/bin/clang. Set CC .*" \
    "$(CC=clang run_command demo)"

mock_program bin/clang "Debian clang version 22.1.8 (1~deb12u1)"
mock_program bin/cmake "cmake version 3.25.1"
assert_matches "old cmake" "1 run: cmake 4.4 or newer is required; found 3.25.1 at .*" \
    "$(CC=clang run_command demo)"

mock_program bin/gcc "gcc (GCC) 16.1.1 20260501 (Red Hat 16.1.1-1)"
mock_program bin/cmake "cmake version 4.10.0"
mock_program bin/javac "javac 17.0.15"
assert_matches "old Java" "1 run: javac 25 or newer is required; found 17.0.15 at .*" "$(run_command bench)"

mock_program bin/javac "javac 25"
mock_program bin/mvn $'\e[1mApache Maven 3.9.9\e[m\nJava version: 25 '  # Debian's prints colours
assert_matches "old Maven" "1 run: mvn 3.10 or newer is required; found 3.9.9 at .*" "$(run_command bench)"

mock_program bin/mvn "Apache Maven 3.10.0"
mock_program bin/go "go version go1.19.8 linux/amd64"
assert_matches "old Go" "1 run: go 1.27 or newer is required; found 1.19.8 at .*" "$(run_command bench)"

printf '#!/bin/sh\nexit 1\n' >bin/micromamba
chmod +x bin/micromamba
assert_matches "not on conda-forge" "1 run: go 1.27 or newer is required; found 1.19.8 at .*" \
    "$(run_command bench)"

mock_program bin/cmake "cmake version 3.25.1"
mock_program new_cmake "cmake version 4.4.0"
cat >bin/micromamba <<'END'
#!/bin/sh
echo "$@" >micromamba_arguments
mkdir -p .cache/cmake/bin && ln new_cmake .cache/cmake/bin/cmake
END
run_command demo >/dev/null
assert_matches "conda-forge request" "create .* --channel conda-forge cmake>=4.4" "$(<micromamba_arguments)"
assert_matches "installed cmake" "cmake version 4.4.0" "$(.cache/tools/cmake --version)"
