# The stages of .ci/run that build for WebAssembly, and run it under Node and Chromium.
# shellcheck shell=bash disable=SC2154

# Debian's Emscripten is three years older, and builds its own C library on first use.
use_emscripten() {
    local prefix=$root/build/emscripten
    if [ ! -x "$prefix/bin/emcc" ]; then
        if ! command -v micromamba >/dev/null; then
            echo "The wasm stage needs micromamba on the PATH, to install Emscripten." >&2
            exit 1
        fi
        micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge emscripten=4.0.9
    fi
    PATH=$PATH:$prefix/bin
}

# emcc takes longer to start than clang does to compile most files. So this writes a launcher that
# calls clang with emcc's flags, which leaves emcc only the linking.
write_launcher() {
    printf '#!/bin/sh\nshift\nexec "%s/clang" %s "$@"\n' "$(em-config LLVM_ROOT)" \
        "$(emcc --cflags)" >"$1"
    chmod +x "$1"
}

# Their own CMake files would take minutes to probe the C library through emcc.
build_wasm_dependencies() {
    local prefix=$1 cc=("$1/launcher" emcc -c -O2 -w -D_GNU_SOURCE -Iinclude/json-c)
    [ -e "$prefix/lib/libcmocka.a" ] && return
    debian_sources cmocka json-c
    mkdir -p "$prefix"/{include/json-c,lib}
    write_launcher "$prefix/launcher"
    (
        cd "$prefix" || exit
        cp "$sources"/json-c/*.h include/json-c
        grep -v '^@' "$sources/json-c/json.h.cmakein" >include/json-c/json.h
        # Unless told, it declares a uintptr_t of its own.
        sed '1i #define _UINTPTR_T' "$sources/cmocka/include/cmocka.h" >include/cmocka.h
        echo '#define JSON_C_HAVE_INTTYPES_H 1' | tee include/json-c/{json_,}config.h >/dev/null
        "${cc[@]}" -DSTDC_HEADERS -DSIZEOF_{INT,LONG,SIZE_T,SSIZE_T}=4 \
            -DSIZEOF_{INT64_T,LONG_LONG}=8 -DHAVE_DECL_{INFINITY,ISINF,ISNAN,NAN} \
            -DHAVE_{FCNTL,LIMITS,LOCALE,STDARG,STDLIB,STRINGS,UNISTD}_H \
            -DHAVE_{SNPRINTF,STRDUP,STRNCASECMP,STRTOLL,STRTOULL,USELOCALE,VASPRINTF} \
            "$sources"/json-c/*.c
        emar rcs lib/libjson-c.a ./*.o
        "${cc[@]}" -Iinclude -I"$sources/cmocka/include" -DHAVE_{INTTYPES,SIGNAL,STRINGS}_H \
            "$sources/cmocka/src/cmocka.c"
        emar rcs lib/libcmocka.a cmocka.o
    )
}

configure_wasm() {
    local prefix=$root/build/sysroot-wasm
    use_emscripten
    build_wasm_dependencies "$prefix"
    # The libraries keep their own levels, so -O1 is for the tests. Linking without optimisation
    # skips Binaryen, and takes the C library that comes ready built.
    emcmake cmake --log-level=WARNING --preset wasm -DTACTUS_WERROR=ON -DTACTUS_TESTS=ON \
        -DCMAKE_FIND_ROOT_PATH="$prefix" -DCMAKE_C_COMPILER_LAUNCHER="$prefix/launcher" \
        -DCMAKE_C_FLAGS_RELEASE='-O1 -DNDEBUG' -DCMAKE_EXE_LINKER_FLAGS=-O0 >/dev/null
}

stage_wasm() {
    local programs='(kernels|stream|amp)_[a-z0-9_]+|context_past_32_bits'
    local PATH=$PATH
    configure_wasm
    build_tests wasm "($programs|web_play)[.]js"
    TACTUS_TRIALS=0.1 run_ctest wasm --tests-regex "^($programs)$"
    # Those left out are many, and add little to the others.
    TACTUS_WASM_BUILD=build/wasm run_pytest wasm tests/web/test_amps_in_node.py \
        -k 'not (film or slimmed or real_captures and not random)'
}

# Only on request, since Chromium is slow to install. The page is compared with the native command.
stage_web() {
    local PATH=$PATH
    install_groups web
    configure_release
    build release tactus_command
    configure_wasm
    build wasm web_player
    TACTUS_WASM_BUILD=build/wasm run_pytest release tests/web/test_page.py
}
