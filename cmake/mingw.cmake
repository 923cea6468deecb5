# Cross-builds for 64-bit Windows with MinGW's gcc, and runs the tests under Wine. For clang, give
# CMAKE_C_COMPILER too.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR x86_64)
if(NOT CMAKE_C_COMPILER)
  set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
endif()
set(CMAKE_C_COMPILER_TARGET x86_64-w64-mingw32)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

# The Universal C Runtime is that of Visual Studio, MSYS2 and conda-forge's libraries. Debian's
# MinGW has it too, but would link the old msvcrt.dll.
set(CMAKE_C_FLAGS_INIT -D_UCRT)
# gcc 12 checks the formats of its built-in functions by msvcrt.dll's rules, which have no %zu.
foreach(function printf fprintf snprintf sprintf sscanf)
  string(APPEND CMAKE_C_FLAGS_INIT " -fno-builtin-${function}")
endforeach()
set(CMAKE_C_STANDARD_LIBRARIES "-nodefaultlibs -static -Wl,--start-group -lmingw32 -lgcc -lgcc_eh \
-lmingwex -lucrt -lkernel32 -ladvapi32 -Wl,--end-group" CACHE STRING "")
