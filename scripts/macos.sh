# The stage of .ci/run that compiles and links all but the tests for macOS, as a universal build.
# shellcheck shell=bash disable=SC2154

ziglang=ziglang==0.17.1

# unpack_wheel FOLDER MEMBERS PIP_ARGUMENT... unpacks the members that match a pattern.
unpack_wheel() {
    mkdir -p "$1"
    pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: --dest "$1" "${@:3}"
    unzip -qo "$1"/*.whl "$2" -d "$1"
    rm "$1"/*.whl
}

# Zig ships macOS's C headers, and the list of what its C library exports.
make_macos_sdk() {
    local sdk=$1 zig=$2
    unpack_wheel "$zig" 'ziglang/lib/libc/*darwin*' "$ziglang"
    mkdir -p "$sdk/usr/lib"
    cp -rT "$zig/ziglang/lib/libc/include/any-darwin-any" "$sdk/usr/include"
    # Apple's linker reads the arm64e lists for arm64 too.
    sed -E 's/arm64e[.a-z0-9]*-/arm64-/g' "$zig/ziglang/lib/libc/darwin/libSystem.tbd" |
        tee "$sdk"/usr/lib/lib{m,pthread}.tbd >"$sdk/usr/lib/libSystem.tbd"
}

fetch_macos_libraries() {
    local prefix=$root/build/sysroot-macos scratch=$root/build/sysroot-macos.build platform name
    [ -e "$prefix/complete" ] && return
    make_macos_sdk "$prefix/sdk" "$scratch/zig"
    build_dependencies "$prefix" "$root/cmake/macos.cmake" \
        json-c libexif libogg libstb mpg123 nanopb popt

    # The large ones come ready built, for one architecture at a time.
    for platform in osx-arm64 osx-64; do
        rm -rf "${scratch:?}/$platform"
        CONDA_OVERRIDE_OSX=11.0 micromamba create --quiet --yes --prefix "$scratch/$platform" \
            --platform "$platform" --channel conda-forge --no-deps \
            libarchive libjpeg-turbo libtiff libwebp-base libzlib zlib
    done
    cp -r "$scratch/osx-arm64/include" "$prefix"
    for name in archive jpeg tiff webp webpdemux z; do
        llvm-lipo-22 -create "$scratch"/osx-*/lib/"lib$name.dylib" -output "$prefix/lib/lib$name.dylib"
    done

    for platform in arm64 x86_64; do
        unpack_wheel "$scratch/soundfile-$platform" '*.dylib' --platform "macosx_11_0_$platform" \
            "$(grep ^soundfile= "$root/scripts/requirements.txt")"
    done
    llvm-lipo-22 -create "$scratch"/soundfile-*/*/*.dylib -output "$prefix/lib/libsndfile.dylib"
    cp -rL /usr/include/{sndfile.h,lv2} "$prefix/include"
    touch "$prefix/complete"
}

stage_macos() {
    install_groups macos
    fetch_macos_libraries
    configure macos
    build macos

    # Each half of the command has its own architecture's kernels, and no others.
    local slice expected found
    for slice in 'arm64 neon neondot portable' 'x86_64 avx2 avxvnni portable'; do
        expected=${slice#* }
        found=$(llvm-nm-22 --arch="${slice%% *}" build/macos/bin/tactus |
            grep -oP '_tac_kernel_integer_product_\K\w+' | sort | xargs)
        if [ "$found" != "$expected" ]; then
            echo "The ${slice%% *} slice has the kernels '$found', not '$expected'." >&2
            return 1
        fi
    done

    # The same headers say what iOS lacks. These are the libraries' files that call the system.
    clang-22 --target=arm64-apple-ios13 -isysroot build/sysroot-macos/sdk -std=c11 -Wall -Werror \
        -fsyntax-only -Iinclude -Isrc -Ibuild/macos/src/kernels \
        src/kernels/table.c src/rt/system.c src/io/system/posix.c
}
