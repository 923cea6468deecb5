# A plug-in's project, which builds tactus from TACTUS_SOURCE with the formats that it is given.
cmake_minimum_required(VERSION 3.21)
project(parent C)

set(build_type "${CMAKE_BUILD_TYPE}")
add_subdirectory(${TACTUS_SOURCE} tactus)
if(NOT "$CACHE{CMAKE_BUILD_TYPE}" STREQUAL build_type OR BUILD_SHARED_LIBS OR BUILD_TESTING OR
   EXISTS ${CMAKE_BINARY_DIR}/CPackConfig.cmake)
  message(FATAL_ERROR "tactus or a dependency has changed our settings.")
endif()

add_executable(convert convert.c)
target_link_libraries(convert tactus::io)
