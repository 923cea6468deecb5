if(NOT tactus_has_every_format OR NOT TARGET tactus_audio OR
   NOT CMAKE_SYSTEM_NAME MATCHES "Linux|Windows")
  return()
endif()

add_library(realtime_watch STATIC watch.c calls.c sandbox.c workloads.c)
tactus_target_defaults(realtime_watch)
target_compile_definitions(realtime_watch PUBLIC _GNU_SOURCE
  SHARED_DATA="${PROJECT_SOURCE_DIR}/../shared/data" $<$<BOOL:${CMAKE_CROSSCOMPILING}>:EMULATED>)
target_link_libraries(realtime_watch PUBLIC test_support tactus_audio tactus_io tactus_npy)
tactus_add_tests(realtime_watch)

if(WIN32)
  add_executable(realtime_pages windows_pages.c)
  tactus_target_defaults(realtime_pages)
  target_link_libraries(realtime_pages PRIVATE test_support)
  if(MINGW) # Wine reads the whole of a program that it cannot map.
    target_link_options(realtime_pages PRIVATE LINKER:--file-alignment=4096)
  endif()
  add_test(NAME realtime_pages COMMAND realtime_pages)
  set_tests_properties(realtime_pages PROPERTIES LABELS realtime)
else()
  find_package(Threads REQUIRED)
  target_link_libraries(realtime_watch PRIVATE Threads::Threads)
  tactus_use(realtime_watch PRIVATE seccomp)
endif()

# Where the compiler checks TAC_RT, it must refuse this file.
if(CMAKE_C_FLAGS MATCHES -Wfunction-effects)
  add_test(NAME realtime_function_effects
    COMMAND ${CMAKE_C_COMPILER} -fsyntax-only -Werror=function-effects
            -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/must_not_compile.c)
  set_tests_properties(realtime_function_effects PROPERTIES LABELS realtime
    PASS_REGULAR_EXPRESSION "error: [^\n]*must not call non-'nonblocking' function 'tac_reserve'")
endif()
