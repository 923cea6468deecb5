if(NOT UNIX) # Guard pages need mmap.
  return()
endif()
find_package(Threads REQUIRED)
add_compile_definitions(_DEFAULT_SOURCE)
tactus_add_tests(Threads::Threads)
