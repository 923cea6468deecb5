tactus_add_tests()
if(NOT TARGET tactus_io)
  return()
endif()

# The rest serves test_embed.py.
add_library(embed_portrait STATIC portrait.c)
tactus_target_defaults(embed_portrait)

add_executable(embed_originals originals.c special.c)
tactus_target_defaults(embed_originals)
target_link_libraries(embed_originals PRIVATE embed_portrait tactus_io test_random_graphs)

# A line each for the compiler, its flags, and what a program with a built-in model links.
set(lines "${CMAKE_C_COMPILER}\n${CMAKE_C_FLAGS}\n")
string(APPEND lines "$<TARGET_FILE:embed_portrait>\n$<TARGET_FILE:tactus>\n")
if(TACTUS_SLEEF)
  string(APPEND lines "-lsleef\n")
endif()
file(GENERATE OUTPUT $<TARGET_FILE_DIR:embed_originals>/embed_toolchain.txt CONTENT "${lines}-lm\n")
