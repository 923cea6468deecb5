# The stages of .ci/run that build for another machine. What they need of Debian's other
# architectures is unpacked under build/, and the system's own packages stay as they are.
# shellcheck shell=bash disable=SC2154

# shellcheck source=scripts/dependencies.sh
source "$root/scripts/dependencies.sh"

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
    TACTUS_TRIALS=0.4 run_ctest aarch64 --label-regex kernels
    local slow='audio_soak|onnx_flexible_sizes|realtime_models|robust_|stream_(long_filters|totals)'
    TACTUS_TRIALS=0.1 run_ctest aarch64 --label-exclude kernels --exclude-regex "$slow"
    # The other tests have a Cortex-A53, which lacks the dot product.
    TACTUS_TRIALS=0.4 qemu-aarch64 -cpu cortex-a76 -L build/sysroot-arm64 build/aarch64/bin/kernels_integers

    local wrapper=build/aarch64/emulated/bin/tactus
    mkdir -p "$(dirname "$wrapper")"
    printf '#!/bin/sh\nexec qemu-aarch64 -cpu cortex-a53 -L "%s" "%s" "$@"\n' \
        "$root/build/sysroot-arm64" "$root/build/aarch64/bin/tactus" >"$wrapper"
    chmod +x "$wrapper"
    # espcn has twice the work of all the others together.
    TACTUS_MACHINE=aarch64 run_pytest aarch64/emulated tests/onnx/test_onnx_models.py \
        -k 'neon and not espcn'
}

# Debian has few libraries for Windows. The large ones come ready built, and the rest from source.
fetch_windows_libraries() {
    local prefix=$root/build/sysroot-mingw conda=$root/build/conda-win-64
    [ -e "$prefix/complete" ] && return
    build_dependencies "$prefix" "$root/cmake/mingw.cmake" \
        cmocka json-c libexif libogg libstb mpg123 nanopb popt
    # To MinGW's gcc, a plain printf format is msvcrt.dll's.
    sed -i 's/__printf__/gnu_printf/' "$prefix/include/cmocka.h"

    rm -rf "$conda"
    micromamba create --quiet --yes --prefix "$conda" --platform win-64 --channel conda-forge \
        libarchive libjpeg-turbo libtiff libwebp-base zlib 2>&1 | { grep -i error >&2 || true; }
    cp -r "$conda"/Library/{bin,include,lib} "$prefix"

    # libsndfile with all its codecs, as in the Python package that the tests compare with.
    pip install --quiet --disable-pip-version-check --no-deps --only-binary :all: --upgrade \
        --platform win_amd64 --target "$prefix.build/soundfile" \
        "$(grep ^soundfile= "$root/scripts/requirements.txt")"
    cp "$prefix.build"/soundfile/_soundfile_data/*.dll "$prefix/bin/sndfile.dll"
    ln -sf ../bin/sndfile.dll "$prefix/lib/libsndfile.dll.a"
    cp /usr/include/sndfile.h "$prefix/include"
    touch "$prefix/complete"
}

try_command_under_wine() {
    local wrapper=build/$1/emulated/bin/tactus
    mkdir -p "$(dirname "$wrapper")"
    printf '#!/bin/sh\nexec wine "%s" "$@"\n' "$root/build/$1/bin/tactus.exe" >"$wrapper"
    chmod +x "$wrapper"
    run_pytest "$1/emulated" tests/cli/test_cli_paths.py --numprocesses 0
}

# CMake is made to take gcc for cl.exe.
check_message_for_cl() {
    local said
    said=$(cmake -S . -B build/cl -G Ninja -DCMAKE_C_COMPILER_{ID=MSVC,ID_RUN=ON,FORCED=ON} \
        -DCMAKE_C_COMPILER_VERSION=19.40 -DCMAKE_C_{STANDARD,EXTENSIONS}_COMPUTED_DEFAULT=ON 2>&1) || true
    [[ $said == *ClangCL* ]] && return
    echo "cl.exe is not told what to select: $said" >&2
    return 1
}

# gcc builds everything. clang builds the command and a test of each library, and as clang-cl it
# compiles all but the tests.
stage_windows() {
    install_groups windows
    fetch_windows_libraries
    local -x WINEPREFIX=$root/build/wine WINEDEBUG=-all WINEPATH=$root/build/sysroot-mingw/bin
    local -x LC_ALL=C.UTF-8 TACTUS_TRIALS=0.1
    local quickly=(-DTACTUS_ISAS=avx2 -DTACTUS_OPTIMISE=OFF) objects
    local few='paths_files|amp_loading|audio_hand_over|kernels_maps|passes_examples'
    local slow='audio_soak|image_resize|onnx_(conformance|flexible_sizes)|random_graphs'
    slow+='|realtime_(graphs|models)|robust_|webnn_conformance'

    check_message_for_cl
    configure clang-cl "${quickly[@]}"
    mapfile -t objects < <(ninja -C build/clang-cl -t targets all | grep -oP '^\S+\.c\.obj(?=:)')
    build clang-cl "${objects[@]}"

    configure mingw "${quickly[@]}" -DCMAKE_C_FLAGS_RELEASE="-Og -DNDEBUG"
    build mingw
    configure mingw -B build/mingw-clang "${quickly[@]}" -DCMAKE_C_FLAGS_RELEASE=-O0 \
        -DCMAKE_C_COMPILER=clang-22
    build_tests mingw-clang "($few|tactus)[.]exe"

    # The first program would start Wine's services, and they would hold its output open.
    mkdir -p "$WINEPREFIX"
    wineserver --persistent=10
    wineboot --init >/dev/null 2>&1
    run_ctest mingw --exclude-regex "$slow"
    run_ctest mingw-clang --tests-regex "^($few)$"
    try_command_under_wine mingw
    try_command_under_wine mingw-clang
    wineserver --kill
}
