# Every library from outside the project, and how it is found.

# tactus_dependency(NAME HEADER file [FOLDER of-the-header] [LIBRARY name...] [NEEDS NAME...]
#                   [PACKAGE name target] DEBIAN package)
#
# A CMake package is preferred, since it knows what a static library needs in turn. Without one, the
# header and the library are looked for under CMAKE_PREFIX_PATH and in the system's folders.
function(tactus_dependency name)
  set_property(GLOBAL PROPERTY tactus_dependency_${name} ${ARGN})
endfunction()

# The libraries'. Fetch.cmake can build all but the first.
tactus_dependency(sleef HEADER sleef.h LIBRARY sleef DEBIAN libsleef-dev)
tactus_dependency(json-c HEADER json_tokener.h FOLDER json-c LIBRARY json-c json-c-static
  DEBIAN libjson-c-dev)
tactus_dependency(nanopb HEADER pb_decode.h FOLDER nanopb LIBRARY protobuf-nanopb
  DEBIAN libnanopb-dev)
tactus_dependency(zlib HEADER zlib.h LIBRARY z PACKAGE ZLIB ZLIB::ZLIB DEBIAN zlib1g-dev)
tactus_dependency(libarchive HEADER archive.h LIBRARY archive NEEDS zlib
  PACKAGE LibArchive LibArchive::LibArchive DEBIAN libarchive-dev)

# The programs'.
tactus_dependency(exif HEADER libexif/exif-data.h LIBRARY exif DEBIAN libexif-dev)
tactus_dependency(jpeg HEADER jpeglib.h LIBRARY jpeg PACKAGE JPEG JPEG::JPEG DEBIAN libjpeg-dev)
tactus_dependency(lv2 HEADER lv2/core/lv2.h DEBIAN lv2-dev)
tactus_dependency(mpg123 HEADER mpg123.h LIBRARY mpg123 PACKAGE mpg123 MPG123::libmpg123
  DEBIAN libmpg123-dev)
tactus_dependency(ogg HEADER ogg/ogg.h LIBRARY ogg DEBIAN libogg-dev)
tactus_dependency(popt HEADER popt.h LIBRARY popt DEBIAN libpopt-dev)
tactus_dependency(pthreadpool HEADER pthreadpool.h LIBRARY pthreadpool DEBIAN libpthreadpool-dev)
tactus_dependency(sndfile HEADER sndfile.h LIBRARY sndfile PACKAGE SndFile SndFile::sndfile
  DEBIAN libsndfile1-dev)
tactus_dependency(stb HEADER stb_image.h FOLDER stb LIBRARY stb DEBIAN libstb-dev)
tactus_dependency(tiff HEADER tiffio.h LIBRARY tiff PACKAGE TIFF TIFF::TIFF DEBIAN libtiff-dev)
tactus_dependency(webp HEADER webp/decode.h LIBRARY webp libwebp PACKAGE WebP WebP::webp
  DEBIAN libwebp-dev)
tactus_dependency(webpdemux HEADER webp/demux.h LIBRARY webpdemux libwebpdemux NEEDS webp
  DEBIAN libwebp-dev)

# The tests' and the benchmarks'.
tactus_dependency(cmocka HEADER cmocka.h LIBRARY cmocka DEBIAN libcmocka-dev)
tactus_dependency(lilv HEADER lilv/lilv.h FOLDER lilv-0 LIBRARY lilv-0 NEEDS lv2 DEBIAN liblilv-dev)
tactus_dependency(openblas HEADER openblas_config.h FOLDER openblas LIBRARY openblas
  DEBIAN libopenblas-dev)
tactus_dependency(seccomp HEADER seccomp.h LIBRARY seccomp DEBIAN libseccomp-dev)

include(${CMAKE_CURRENT_LIST_DIR}/Fetch.cmake)

# Links `target` with what is installed of the dependency, and sets `found`.
function(tactus_find_installed target name)
  set(found TRUE PARENT_SCOPE)
  if(its_PACKAGE)
    list(POP_FRONT its_PACKAGE package imported)
    if(NOT TARGET ${imported})
      find_package(${package} QUIET)
    endif()
    if(TARGET ${imported})
      target_link_libraries(${target} INTERFACE ${imported})
      tactus_note_library_files(${target} ${imported})
      return()
    endif()
  endif()

  string(MAKE_C_IDENTIFIER TACTUS_${name} prefix)
  string(TOUPPER ${prefix} prefix)
  find_path(${prefix}_INCLUDE_DIR ${its_HEADER} PATH_SUFFIXES ${its_FOLDER})
  if(its_LIBRARY)
    find_library(${prefix}_LIBRARY NAMES ${its_LIBRARY})
  endif()
  mark_as_advanced(${prefix}_INCLUDE_DIR ${prefix}_LIBRARY)
  if(NOT ${prefix}_INCLUDE_DIR OR (its_LIBRARY AND NOT ${prefix}_LIBRARY))
    set(found FALSE PARENT_SCOPE)
    return()
  endif()
  target_include_directories(${target} SYSTEM INTERFACE ${${prefix}_INCLUDE_DIR})
  target_link_libraries(${target} INTERFACE ${${prefix}_LIBRARY})
  tactus_note_library_files(${target} ${${prefix}_LIBRARY})
endfunction()

# Adds the files of these libraries, and of all that they link, to the target's TACTUS_LIBRARY_FILES.
function(tactus_note_library_files target)
  list(TRANSFORM ARGN REPLACE "^[$]<LINK_ONLY:(.*)>$" "\\1")
  foreach(item IN LISTS ARGN)
    if(TARGET ${item})
      get_property(type TARGET ${item} PROPERTY TYPE)
      get_property(imported TARGET ${item} PROPERTY IMPORTED)
      if(imported AND NOT type STREQUAL INTERFACE_LIBRARY)
        get_property(file TARGET ${item} PROPERTY LOCATION)
        tactus_note_library_files(${target} ${file})
      endif()
      get_property(linked TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
      tactus_note_library_files(${target} ${linked})
    elseif(EXISTS ${item})
      set_property(TARGET ${target} APPEND PROPERTY TACTUS_LIBRARY_FILES ${item})
    endif()
  endforeach()
endfunction()

# Makes the target tactus_with_NAME for a dependency. `cure` ends the message if it is missing.
function(tactus_find name cure)
  set(target tactus_with_${name})
  if(TARGET ${target})
    return()
  endif()
  get_property(row GLOBAL PROPERTY tactus_dependency_${name})
  cmake_parse_arguments(its "" "HEADER;FOLDER;DEBIAN" "LIBRARY;NEEDS;PACKAGE" ${row})
  if(NOT its_HEADER)
    message(FATAL_ERROR "cmake/Dependencies.cmake has no ${name}.")
  endif()
  foreach(needed IN LISTS its_NEEDS)
    tactus_find(${needed} "${cure}")
  endforeach()

  add_library(${target} INTERFACE IMPORTED GLOBAL)
  if(TACTUS_FETCH AND COMMAND tactus_fetch_${name})
    cmake_language(CALL tactus_fetch_${name} ${target})
  else()
    tactus_find_installed(${target} ${name})
    if(NOT found)
      if(COMMAND tactus_fetch_${name})
        string(PREPEND cure " Or set TACTUS_FETCH to ON, which downloads and builds it.")
      endif()
      message(FATAL_ERROR "tactus needs ${name} here. Install it (on Debian, ${its_DEBIAN}), or "
        "add where it is to CMAKE_PREFIX_PATH.${cure}")
    endif()
    set_property(TARGET ${target} PROPERTY TACTUS_DEBIAN ${its_DEBIAN})
  endif()
  list(TRANSFORM its_NEEDS PREPEND tactus_with_)
  target_link_libraries(${target} INTERFACE ${its_NEEDS})
endfunction()

# tactus_use(target PRIVATE|PUBLIC NAME... [FOR option]) finds dependencies and links them. The
# option is one that does without them.
function(tactus_use target scope)
  cmake_parse_arguments(use "" FOR "" ${ARGN})
  set(cure "")
  if(use_FOR)
    set(cure " To do without it, set ${use_FOR} to OFF.")
  endif()
  foreach(name IN LISTS use_UNPARSED_ARGUMENTS)
    tactus_find(${name} "${cure}")
    target_link_libraries(${target} ${scope} $<BUILD_INTERFACE:tactus_with_${name}>)
    set_property(TARGET ${target} APPEND PROPERTY TACTUS_DEPENDENCIES ${name})
  endforeach()
endfunction()
