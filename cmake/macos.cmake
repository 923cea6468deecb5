# Cross-builds for macOS, on ARM and x86-64 at once, with Debian's clang. Nothing can be run.
# The headers and libraries are those that `.ci/run macos` puts in build/sysroot-macos.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 20)
set(CMAKE_OSX_ARCHITECTURES "arm64;x86_64" CACHE STRING "")
set(CMAKE_OSX_DEPLOYMENT_TARGET 11.0 CACHE STRING "")
cmake_path(SET sysroot NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/sysroot-macos)
set(CMAKE_OSX_SYSROOT ${sysroot}/sdk CACHE PATH "")
set(CMAKE_FIND_ROOT_PATH ${sysroot})
set(CMAKE_PREFIX_PATH /)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

set(CMAKE_C_COMPILER clang-22)
set(CMAKE_C_COMPILER_TARGET arm64-apple-darwin)
set(CMAKE_C_FLAGS_INIT -fuse-lipo=llvm-lipo-22)
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -fuse-ld=lld)
endforeach()
set(CMAKE_INSTALL_NAME_TOOL llvm-install-name-tool-22)
# LLVM's ar and ranlib cannot index objects that have two architectures.
set(CMAKE_RANLIB true)
set(CMAKE_C_CREATE_STATIC_LIBRARY
  "llvm-libtool-darwin-22 -static -no_warning_for_no_symbols -o <TARGET> <OBJECTS>")
