# What the project's scripts share. Sourcing it sets $root, the top of the checkout.
# shellcheck shell=bash
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs whichever of these Debian packages are missing.
install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so nothing is installed. The build needs: $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null | grep -q '^ii' ||
            missing+=("$package")
    done
    [ ${#missing[@]} = 0 ] && return
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Lists the named groups of scripts/packages.txt.
group_packages() {
    awk -v wanted=" $* " '
        /^\[/ { on = index(wanted, " " substr($0, 2, length($0) - 2) " "); next }
        on && /^[a-z]/' "$root/scripts/packages.txt"
}

install_groups() {
    local packages
    mapfile -t packages < <(group_packages "$@")
    install_packages "${packages[@]}"
}

# Puts a Python with scripts/requirements.txt first on the PATH. $TACTUS_VENV says where it lives.
use_python() {
    local venv=${TACTUS_VENV:-$root/build/venv}
    if ! cmp -s "$root/scripts/requirements.txt" "$venv/requirements.txt"; then
        install_packages python3-venv
        [ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile \
            -r "$root/scripts/requirements.txt"
        cp "$root/scripts/requirements.txt" "$venv/"
    fi
    PATH=$venv/bin:$PATH
}

# configure PRESET [CMAKE OPTION]... prepares build/PRESET.
configure() {
    (cd "$root" && cmake --log-level=WARNING --preset "$@" >/dev/null)
}

# build NAME [TARGET]... builds in build/NAME.
build() {
    cmake --build "$root/build/$1" --parallel "$(nproc)" ${2:+--target "${@:2}"} -- -k 0
}

# run_ctest NAME [CTEST OPTION]... runs the C tests of build/NAME.
run_ctest() {
    ctest --test-dir "$root/build/$1" --parallel "$(nproc)" --output-on-failure --no-tests=error \
        --timeout 600 "${@:2}"
}

# run_pytest NAME [PYTEST OPTION]... runs the Python tests on the programs of build/NAME.
run_pytest() {
    (cd "$root" && TACTUS_BUILD=build/$1 pytest --quiet --numprocesses "$(nproc)" "${@:2}")
}
