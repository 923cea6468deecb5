# With TACTUS_FETCH, the file formats' dependencies are built from these releases. A parent project
# that declares one of the names first has its own choice, and FETCHCONTENT_SOURCE_DIR_<NAME> gives
# a folder in place of the download.

# Sets `source` and `binary` to the release's folders.
macro(tactus_download name url sha256)
  include(FetchContent)
  if(POLICY CMP0135)
    cmake_policy(SET CMP0135 NEW)
  endif()
  # A subfolder with no CMakeLists.txt keeps the release from being added just yet.
  FetchContent_Declare(${name} URL ${url} URL_HASH SHA256=${sha256} SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  FetchContent_GetProperties(${name} SOURCE_DIR source BINARY_DIR binary)
endmacro()

# Adds the release by its own CMakeLists.txt, with these options off. Such files expect to be the
# top level, so this keeps them from the parent's build type, tests and packaging.
function(tactus_add_release)
  foreach(option BUILD_SHARED_LIBS BUILD_TESTING ${ARGN})
    set(${option} OFF)
  endforeach()
  # Versions, quoting, visibility, and options that yield to variables and stay out of the cache.
  foreach(policy CMP0048 CMP0054 CMP0063 CMP0077)
    set(CMAKE_POLICY_DEFAULT_${policy} NEW)
  endforeach()
  set(CMAKE_POLICY_VERSION_MINIMUM 3.10)
  set(CMAKE_DISABLE_FIND_PACKAGE_Doxygen ON)
  set(CPACK_OUTPUT_CONFIG_FILE ${binary}/CPackConfig.cmake)
  set(CPACK_SOURCE_OUTPUT_CONFIG_FILE ${binary}/CPackSourceConfig.cmake)
  if(NOT CMAKE_BUILD_TYPE MATCHES "^(Debug|Release|RelWithDebInfo|MinSizeRel)$")
    set(CMAKE_BUILD_TYPE Release)
  endif()
  add_subdirectory(${source} ${binary} EXCLUDE_FROM_ALL)
endfunction()

# Has `target` stand for a static library, which is hidden in whatever links it.
function(tactus_adopt target library)
  set_target_properties(${library} PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${library} PRIVATE -w)
  tactus_exact_maths(${library})
  target_link_libraries(${target} INTERFACE ${library})
  target_include_directories(${target} SYSTEM INTERFACE ${ARGN})
  set_property(TARGET ${target} PROPERTY TACTUS_FETCHED ${library})
endfunction()

function(tactus_fetch_json-c target)
  tactus_download(json-c
    https://github.com/json-c/json-c/archive/refs/tags/json-c-0.18-20240915.tar.gz
    3112c1f25d39eca661fe3fc663431e130cc6e2f900c081738317fba49d29e298)
  if(NOT TARGET json-c)
    set(DISABLE_WERROR ON)
    set(DISABLE_EXTRA_LIBS ON)
    set(BUILD_STATIC_LIBS ON)
    tactus_add_release(BUILD_APPS ENABLE_RDRAND ENABLE_THREADING)
  endif()
  tactus_adopt(${target} json-c ${source} ${binary})
endfunction()

# Its own CMakeLists.txt wants protoc.
function(tactus_fetch_nanopb target)
  tactus_download(nanopb
    https://github.com/nanopb/nanopb/archive/refs/tags/0.4.9.1.tar.gz
    4575944a468718ef25f05eb01d994364650b581563089a9841986bb1e460eac3)
  file(GLOB sources ${source}/pb_*.c)
  add_library(tactus_fetched_nanopb STATIC ${sources})
  tactus_adopt(${target} tactus_fetched_nanopb ${source})
endfunction()

# Its own CMakeLists.txt renames one of the sources.
function(tactus_fetch_zlib target)
  tactus_download(zlib
    https://github.com/madler/zlib/archive/refs/tags/v1.3.1.tar.gz
    17e88863f3600672ab49182f217281b6fc4d3c762bde361935e436a95214d05c)
  file(GLOB sources ${source}/*.c)
  list(FILTER sources EXCLUDE REGEX "/gz[a-z]*[.]c$") # Files, of which it opens none here.
  add_library(tactus_fetched_zlib STATIC ${sources})
  tactus_adopt(${target} tactus_fetched_zlib ${source})
endfunction()

function(tactus_fetch_libarchive target)
  tactus_download(libarchive
    https://github.com/libarchive/libarchive/releases/download/v3.7.4/libarchive-3.7.4.tar.xz
    f887755c434a736a609cbd28d87ddbfbe9d6a3bb5b703c22c02f6af80a802735)
  if(NOT TARGET archive_static)
    # It is given zlib, and looks for nothing.
    set(HAVE_LIBZ 1)
    set(HAVE_ZLIB_H 1)
    set(HAVE_VISIBILITY_ATTR 0) # Which would export its functions.
    set(POSIX_REGEX_LIB NONE)
    set(options ACL BZip2 CAT CAT_SHARED CNG COVERAGE CPIO CPIO_SHARED EXPAT ICONV INSTALL LIBB2
      LIBGCC LIBXML2 LZ4 LZMA LZO MBEDTLS NETTLE OPENSSL PCRE2POSIX PCREPOSIX TAR TAR_SHARED TEST
      UNZIP UNZIP_SHARED WERROR XATTR ZLIB ZSTD)
    list(TRANSFORM options PREPEND ENABLE_)
    tactus_add_release(${options})
    set_property(TARGET archive_static APPEND PROPERTY LINK_LIBRARIES tactus_with_zlib)
  endif()
  target_compile_definitions(${target} INTERFACE LIBARCHIVE_STATIC)
  tactus_adopt(${target} archive_static ${source}/libarchive)
endfunction()
