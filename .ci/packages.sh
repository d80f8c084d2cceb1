# shellcheck shell=bash
# Installs the dependencies of each ./run command. Sourced by ./run.

# Debian's names. PACKAGE:PROGRAM is satisfied by any PROGRAM on PATH.
declare -A packages=(
    [product]="gcc libc6-dev cmake:cmake ninja-build:ninja pkg-config:pkg-config libclang-22-dev
               libhiredis-dev libssl-dev liburiparser-dev uthash-dev libjansson-dev libxxhash-dev"
    [tests]="libcmocka-dev libuv1-dev clang-22 g++ gcc-12 g++-12 make:make openssl:openssl jq:jq
             ccache:ccache patch:patch libpq-dev util-linux:setpriv libmicrohttpd-dev
             libcurl4-openssl-dev curl:curl libzookeeper-mt-dev"
    [orders]="libmicrohttpd-dev libpq-dev util-linux:setpriv curl:curl"
    [lint]="clang-format-22 clang-tidy-22 lua-check:luacheck
            shellcheck:shellcheck git:git"
    [page]="chromium:chromium"
    [fuzz]="libclang-rt-22-dev"
    [java]="default-jdk-headless:javac maven:mvn"
    [go]="golang-go:go"
    [adoption]="clang-22 g++ gcc-12 g++-12 make:make git:git ccache:ccache meson:meson dpkg-dev file
                libuv1-dev gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"
)

# The tools in tools.sh whose version each group requires.
declare -A group_tools=([product]=cmake [tests]=gcc [adoption]=gcc [java]="javac mvn" [go]=go)

# Downloads that are unpacked, not installed. Installing a server's package would start a service.
cache=$PWD/.cache
private_bin=$cache/bin
PATH=$PATH:/usr/sbin:$private_bin
source .ci/tools.sh

has_program() {
    command -v "$1" >/dev/null
}

run_as_root() {
    if [[ $EUID -eq 0 ]]; then
        "$@"
    elif has_program sudo; then
        sudo "$@"
    else
        echo "run: sudo is not on PATH; run this as root, then retry: $*" >&2
        exit 1
    fi
}

is_installed() {
    [[ $1 == *:* ]] && has_program "${1#*:}" && return
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "${1%:*}" 2>/dev/null) == installed* ]]
}

# install_missing PACKAGE[:PROGRAM]...
install_missing() {
    local entry missing=()
    for entry; do
        is_installed "$entry" || missing+=("${entry%:*}")
    done
    [[ ${#missing[@]} -gt 0 ]] || return 0
    echo "run: installing ${missing[*]}" >&2
    # One unreachable source fails the update, although the others may have all that is needed.
    run_as_root apt-get update -qq || true
    run_as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
        apt-get install -y -qq --no-install-recommends --no-remove "${missing[@]}" >&2
}

# unpack_packages DIRECTORY ARCHITECTURE PACKAGE...
# Uses its own package lists, so the system's are not modified.
unpack_packages() {
    local work_directory=$1.work package
    local options=(-qq -o "APT::Architecture=$2" -o "APT::Architectures=$2"
        -o Dir::Cache="$work_directory" -o Dir::State::Lists="$work_directory/lists"
        -o Dir::State::status=/dev/null -o APT::Sandbox::User=root)
    rm -rf "$1" "$work_directory"
    mkdir -p "$work_directory/lists/partial"
    apt-get "${options[@]}" update >&2 || true
    (cd "$work_directory" && apt-get "${options[@]}" download "${@:3}")
    for package in "$work_directory"/*.deb; do
        dpkg-deb --extract "$package" "$work_directory/root"
    done
    mv "$work_directory/root" "$1"
    rm -rf "$work_directory"
}

# redis-tools has the whole server, which selects its mode from argv[0].
provide_redis() {
    has_program redis-server && has_program redis-sentinel && has_program redis-cli && return
    install_missing redis-tools
    mkdir -p "$private_bin"
    ln -sf /usr/bin/redis-check-rdb "$private_bin/redis-server"
    ln -sf /usr/bin/redis-check-rdb "$private_bin/redis-sentinel"
}

provide_nutcracker() {
    has_program nutcracker && return
    install_missing libyaml-0-2
    mkdir -p "$private_bin"
    unpack_packages "$cache/nutcracker" "$(dpkg --print-architecture)" nutcracker
    ln -sf ../nutcracker/usr/sbin/nutcracker "$private_bin/nutcracker"
}

# Puts initdb, pg_ctl and postgres on PATH. Root runs the server as the user nobody, who may be unable
# to read the checkout, so root's copy is unpacked outside it.
provide_postgres() {
    has_program initdb && has_program pg_ctl && has_program postgres && return
    local root=$cache/postgresql package libraries programs
    [[ $EUID -ne 0 ]] || root=/var/cache/locked/postgresql
    if compgen -G "/usr/lib/postgresql/*/bin/initdb" >/dev/null; then
        root=
    elif [[ ! -d $root ]]; then
        run_as_root apt-get update -qq || true
        package=$(apt-cache depends postgresql | grep -oP 'Depends: \Kpostgresql-\d+')
        mapfile -t libraries < <(apt-cache depends "$package" | grep -oP '^  Depends: \Klib\S+')
        install_missing "${libraries[@]}" tzdata
        unpack_packages "$root" "$(dpkg --print-architecture)" "$package"
    fi
    programs=("$root"/usr/lib/postgresql/*/bin/initdb)
    PATH=$PATH:${programs[-1]%/initdb}
}

# What the runtime links, for the cross build. The packages of the libraries themselves have versions
# in their names, so those are read from the development packages on this machine.
provide_arm64_libraries() {
    export ARM64_LIBRARIES=$cache/arm64
    [[ ! -d $ARM64_LIBRARIES ]] || return 0
    local libraries development=(libhiredis-dev libssl-dev liburiparser-dev libjansson-dev libxxhash-dev)
    mapfile -t libraries < <(dpkg-query --show --showformat='${Depends}\n' "${development[@]}" |
        grep -oE 'lib[^ ]+ \(=' | cut -d ' ' -f 1)
    unpack_packages "$ARM64_LIBRARIES" arm64 "${development[@]}" "${libraries[@]}" uthash-dev
}

# provide_from_conda DIRECTORY SPECIFICATION...
provide_from_conda() {
    local output
    [[ ! -e $cache/$1/complete ]] || return 0
    if ! has_program micromamba; then
        echo "run: this needs micromamba on PATH, to get ${*: -1} from conda-forge" >&2
        exit 1
    fi
    echo "run: installing ${*: -1} from conda-forge" >&2
    rm -rf "${cache:?}/$1"
    # With --quiet, micromamba does not print its errors either.
    if ! output=$(micromamba create --yes --prefix "$cache/$1" --channel conda-forge "${@:2}" 2>&1); then
        printf '%s\nrun: micromamba could not install %s\n' "$output" "${*: -1}" >&2
        return 1
    fi
    touch "$cache/$1/complete"
}

# install_packages GROUP...
install_packages() {
    local group entries=()
    for group; do
        # shellcheck disable=SC2206 # a list of words
        entries+=(${packages[$group]})
    done
    if ! has_program apt-get; then
        [[ " $* " != *" tests "* ]] || entries+=(nutcracker postgresql)
        [[ " $* " != *" orders "* ]] || entries+=(postgresql)
        echo "run: this needs your system's equivalents of Debian's" \
            "${entries[*]%:*} redis-server" >&2
        return
    fi
    install_missing "${entries[@]}"
    provide_redis
    [[ " $* " != *" tests "* ]] || provide_nutcracker
    [[ ! " $* " =~ " "(tests|orders)" " ]] || provide_postgres
}

# install_requirements GROUP...
install_requirements() {
    local group tool lock_fd
    # .ci/run runs stages concurrently, and apt-get fails if another instance is running.
    mkdir -p "$cache"
    exec {lock_fd}>"$cache/install.lock"
    flock "$lock_fd"
    install_packages "$@"
    require_compiler
    for group; do
        for tool in ${group_tools[$group]:-}; do
            require_tool "$tool"
        done
    done
    exec {lock_fd}>&-
}
