# For checking, away from Windows, what Visual Studio's clang-cl would compile. It cannot link.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER clang-cl-22)
set(CMAKE_C_COMPILER_TARGET x86_64-pc-windows-msvc)
set(CMAKE_AR llvm-lib-22 CACHE STRING "")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

# MinGW's headers stand in for Microsoft's, without their names from POSIX. They need __GNUC__.
set(CMAKE_C_FLAGS_INIT "/clang:-idirafter/usr/x86_64-w64-mingw32/include -fgnuc-version=12 \
-D_UCRT -DNO_OLDNAMES /FI${CMAKE_CURRENT_LIST_DIR}/clang-cl.h")

# So that the libraries which were built for MinGW are found, and with them their headers.
set(CMAKE_PROJECT_INCLUDE ${CMAKE_CURRENT_LIST_FILE})
set(CMAKE_FIND_LIBRARY_PREFIXES "" lib)
set(CMAKE_FIND_LIBRARY_SUFFIXES .lib .a .dll.a)
