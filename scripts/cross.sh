# The stages of .ci/run that build for another machine. What they need of Debian's other
# architectures is unpacked under build/, and the system's own packages stay as they are.
# shellcheck shell=bash disable=SC2154

# private_apt FOLDER ARGUMENT... runs apt-get with its lists and downloads in FOLDER.
private_apt() {
    mkdir -p "$1"/{lists,archives}/partial
    touch "$1/status"
    apt-get -qq -o Dir::State::lists="$1/lists" -o Dir::State::status="$1/status" \
        -o Dir::Cache="$1" -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 "${@:2}"
}

unpack_arm_libraries() {
    local sysroot=$1 apt=("$1.apt" -o APT::Architecture=arm64 -o APT::Architectures=arm64)
    local packages package
    [ -e "$sysroot/complete" ] && return
    mapfile -t packages < <(group_packages build | grep 'lib.*-dev$')
    private_apt "${apt[@]}" update
    private_apt "${apt[@]}" install -y --download-only --no-install-recommends "${packages[@]}" \
        libcmocka-dev libseccomp-dev >/dev/null
    for package in "$sysroot.apt"/archives/*.deb; do
        dpkg-deb --extract "$package" "$sysroot"
    done

    # These links point outside the folder.
    local link
    find "$sysroot" -lname '/*' | while read -r link; do
        ln -sfn "$sysroot$(readlink "$link")" "$link"
    done
    touch "$sysroot/complete"
}

stage_aarch64() {
    unpack_arm_libraries "$root/build/sysroot-arm64"
    configure aarch64
    build aarch64
    run_ctest aarch64 --exclude-regex 'realtime_models|audio_soak'
    # The other tests have a Cortex-A53, which lacks the dot product.
    qemu-aarch64 -cpu cortex-a76 -L build/sysroot-arm64 build/aarch64/bin/kernels_integers

    local wrapper=build/aarch64/emulated/bin/tactus
    mkdir -p "$(dirname "$wrapper")"
    printf '#!/bin/sh\nexec qemu-aarch64 -cpu cortex-a53 -L "%s" "%s" "$@"\n' \
        "$root/build/sysroot-arm64" "$root/build/aarch64/bin/tactus" >"$wrapper"
    chmod +x "$wrapper"
    # espcn has twice the work of all the others together.
    TACTUS_MACHINE=aarch64 run_pytest aarch64/emulated tests/onnx/test_onnx_models.py \
        -k 'neon and not espcn'
}

# Debian has no cmocka for Windows, but it has the source.
build_cmocka_for_windows() {
    local prefix=$1 apt=("$1.apt" -o Dir::Etc::sourcelist="$1.list" -o Dir::Etc::sourceparts=-)
    [ -e "$prefix/lib/pkgconfig/cmocka.pc" ] && return
    mkdir -p "$prefix"
    as_root apt-get update -qq
    # shellcheck disable=SC2016
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' \
        'Component: main' | sort -u >"$prefix.list"
    private_apt "${apt[@]}" update
    (cd "$prefix" && private_apt "${apt[@]}" source cmocka >/dev/null)
    cmake -S "$prefix"/cmocka-*/ -B "$prefix/build" -G Ninja --log-level=ERROR -Wno-dev \
        --toolchain "$root/cmake/mingw.cmake" -DWITH_EXAMPLES=OFF -DCMAKE_INSTALL_PREFIX="$prefix" \
        >/dev/null
    cmake --build "$prefix/build" --target install >/dev/null
}

stage_windows() {
    install_groups windows
    local prefix=$root/build/sysroot-mingw
    local -x WINEPREFIX=$root/build/wine WINEDEBUG=-all WINEPATH=$prefix/bin
    build_cmocka_for_windows "$prefix"
    configure mingw
    build mingw
    # The first program would start Wine's services, and they would hold its output open.
    mkdir -p "$WINEPREFIX"
    wineserver --persistent=10
    wineboot --init >/dev/null 2>&1
    run_ctest mingw
    wineserver --kill
}
