# Libraries for another system, built from Debian's sources. They are for the checks, not for
# shipping: they are unoptimised, and lack whatever tactus does not call.
# shellcheck shell=bash disable=SC2154

# private_apt FOLDER ARGUMENT... runs apt-get with its lists and downloads in FOLDER.
private_apt() {
    mkdir -p "$1"/{lists,archives}/partial
    touch "$1/status"
    apt-get -qq -o Dir::State::lists="$1/lists" -o Dir::State::status="$1/status" \
        -o Dir::Cache="$1" -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 "${@:2}"
}

sources=$root/build/debian-sources

# debian_sources PACKAGE... unpacks each source package that is not yet in $sources/PACKAGE.
debian_sources() {
    local apt=("$sources.apt" -o Dir::Etc::sourcelist="$sources.list" -o Dir::Etc::sourceparts=-)
    local package missing=()
    for package in "$@"; do
        [ -d "$sources/$package" ] || missing+=("$package")
    done
    [ ${#missing[@]} = 0 ] && return
    mkdir -p "$sources"
    if [ ! -s "$sources.list" ]; then
        as_root apt-get update -qq
        # shellcheck disable=SC2016
        apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
            'Origin: Debian' 'Component: main' | sort -u >"$sources.list"
    fi
    private_apt "${apt[@]}" update
    (cd "$sources" && private_apt "${apt[@]}" source --download-only "${missing[@]}" >/dev/null)
    for package in "${missing[@]}"; do
        dpkg-source -q --no-check -x "$sources/$package"_*.dsc "$sources/$package" >/dev/null 2>&1
    done
}

# cmake_library FOLDER OPTION... builds with $toolchain and installs in $prefix.
cmake_library() {
    cmake -S "$1" -B "$scratch" -G Ninja --toolchain "$toolchain" -DCMAKE_BUILD_TYPE=None \
        -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_FIND_ROOT_PATH="$prefix" \
        -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF "${@:2}"
    cmake --build "$scratch" --target install
}

# plain_library NAME SOURCES HEADERS FOLDER [FLAG]... takes patterns, with ';' between them.
plain_library() {
    local IFS=';'
    cmake_library "$root/scripts/plain_library" -DNAME="$1" -DSOURCES="$2" -DHEADERS="$3" \
        -DFOLDER="$4" -DFLAGS="${*:5}"
}

# Each recipe runs in its package's folder.
recipe_cmocka() {
    cmake_library . -DWITH_EXAMPLES=OFF
}

recipe_json-c() {
    cmake_library . -DDISABLE_WERROR=ON -DDISABLE_EXTRA_LIBS=ON
}

recipe_libexif() {
    mkdir -p "$scratch" "$prefix/include/libexif"
    echo '#include <stdint.h>' >"$prefix/include/libexif/_stdint.h"
    echo '#define GETTEXT_PACKAGE "libexif"' >"$scratch/config.h"
    plain_library exif "$PWD/libexif/*.c;$PWD/libexif/*/*.c" "$PWD/libexif/exif-*.h" libexif \
        -I"$PWD" -I"$scratch" -I"$prefix/include"
}

recipe_libogg() {
    plain_library ogg "$PWD/src/*.c" "$PWD/include/ogg/*.h" ogg -I"$PWD/include"
}

recipe_libstb() {
    plain_library stb "$PWD/stb_image.h;$PWD/stb_image_write.h" "$PWD/stb_*.h" stb \
        -DSTB_IMAGE_IMPLEMENTATION -DSTB_IMAGE_WRITE_IMPLEMENTATION
}

recipe_mpg123() {
    cmake_library ports/cmake -DBUILD_LIBOUT123=OFF -DBUILD_PROGRAMS=OFF
}

recipe_nanopb() {
    plain_library protobuf-nanopb "$PWD/pb_*.c" "$PWD/pb*.h" .
}

# Windows has no ioctl for a terminal's width, and no users for popt's aliases to run programs as.
recipe_popt() {
    mkdir -p "$scratch/src"
    cp src/*.[ch] "$scratch/src"
    cd "$scratch/src" || return
    sed -i '/#define *POPT_USE_TIOCGWINSZ/d' popthelp.c
    sed -i -E 's/gete?[ug]id\(\)/0/g' popt.c
    sed -i 's/stpcpy/popt_stpcpy/g' ./*.[ch] # Its own, whether or not the system has one.
    rm poptconfig.c
    plain_library popt "$PWD/popt*.c" "$PWD/popt.h" . -DHAVE_STRERROR \
        -D_FORTIFY_SOURCE=0 -DPACKAGE=\"popt\"
}

follow_recipe() {
    local scratch=$prefix.build/$1
    rm -rf "$scratch"
    (cd "$sources/$1" && "recipe_$1") >"$scratch.log" 2>&1 &
    wait $! || { cat "$scratch.log" >&2 && return 1; }
    touch "$scratch.done"
}

# build_dependencies PREFIX TOOLCHAIN PACKAGE... installs those not yet in PREFIX, all at once.
build_dependencies() {
    local prefix=$1 toolchain=$2 package job jobs=()
    mkdir -p "$prefix" "$prefix.build"
    debian_sources "${@:3}"
    for package in "${@:3}"; do
        [ -e "$prefix.build/$package.done" ] && continue
        follow_recipe "$package" &
        jobs+=($!)
    done
    for job in "${jobs[@]}"; do
        wait "$job"
    done
}
