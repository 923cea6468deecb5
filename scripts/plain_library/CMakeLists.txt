# For scripts/dependencies.sh: builds and installs a library that has no CMake files of use.
cmake_minimum_required(VERSION 3.21)
project(plain_library C)

file(GLOB sources ${SOURCES})
add_library(${NAME} STATIC ${sources})
set_source_files_properties(${sources} PROPERTIES LANGUAGE C) # Some are headers.
target_compile_options(${NAME} PRIVATE ${FLAGS})
install(TARGETS ${NAME})

file(GLOB headers ${HEADERS})
install(FILES ${headers} DESTINATION include/${FOLDER})
