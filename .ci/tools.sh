# shellcheck shell=bash disable=SC2154 # packages.sh sets $cache
# The minimum version of each build tool. Sourced by packages.sh.

# Links to the tools from conda-forge. They take precedence over the system's older versions.
tools_directory=$cache/tools
PATH=$tools_directory:$PATH

# Minimum version, conda-forge package, and the programs to link.
declare -A tools=(
    [gcc]="16 gxx_impl_linux-64 gcc g++ cc c++"
    [cmake]="4.4 cmake cmake ctest cpack"
    [javac]="25 openjdk javac java"
    [mvn]="3.10 maven mvn"
    [go]="1.27 go go"
)
[[ $HOSTTYPE != aarch64 ]] || tools[gcc]=${tools[gcc]/linux-64/linux-aarch64}

# get_version PROGRAM: prints nothing if PROGRAM is missing or does not run.
get_version() {
    local option=--version
    [[ $1 != go ]] || option=version
    "$1" "$option" 2>/dev/null | head -n 1 | grep -oP '( |go)\K\d+(\.\d+)*' | head -n 1 || true
}

# has_version PROGRAM MINIMUM
has_version() {
    printf '%s\n' "$2" "$(get_version "$1")" | sort --version-sort --check=quiet
}

# fail_version PROGRAM MINIMUM ADVICE
fail_version() {
    local version found="it is not on PATH"
    version=$(get_version "$1")
    ! has_program "$1" || found="found ${version:-an unknown version} at $(command -v "$1")"
    echo "run: $1 $2 or newer is required; $found. $3" >&2
    exit 1
}

# link_tool TOOL PROGRAM
link_tool() {
    local target=("$cache/$1/bin/$2") link=$tools_directory/$2
    mkdir -p "$tools_directory"
    rm -f "$link"
    if [[ $1 == gcc ]]; then
        # conda-forge's GCC defaults to its own sysroot, which lacks the system's libraries.
        target=("$cache/gcc/bin/"*"-conda-linux-gnu-$2")
        printf '#!/usr/bin/env bash\nexec %q --sysroot=/ "$@"\n' "${target[0]}" >"$link"
        chmod +x "$link"
    else
        ln -s "${target[0]}" "$link"
    fi
}

# require_tool TOOL: installs it from conda-forge if the one on PATH is missing or too old.
require_tool() {
    local minimum package programs program
    read -r minimum package programs <<<"${tools[$1]}"
    ! has_version "$1" "$minimum" || return 0
    has_program micromamba ||
        fail_version "$1" "$minimum" "Install it, or put micromamba on PATH to have it installed."
    provide_from_conda "$1" "$package>=$minimum" || fail_version "$1" "$minimum" "Install it."
    for program in $programs; do
        link_tool "$1" "$program"
    done
    hash -r
    has_version "$1" "$minimum" || fail_version "$1" "$minimum" "Delete $cache/$1 and retry."
}

# Checks the compiler that $CC selects. The default is GCC.
require_compiler() {
    local compiler=${CC:-gcc} minimum=${tools[gcc]%% *}
    if [[ $compiler == gcc ]]; then
        require_tool gcc
    else
        [[ $("$compiler" --version 2>/dev/null) != *clang* ]] || minimum=22
        has_version "$compiler" "$minimum" ||
            fail_version "$compiler" "$minimum" "Set CC to GCC 16 or clang 22, or unset it."
    fi
}
