tactus_require(SNDFILE sndfile libsndfile1-dev)

add_library(example_sound STATIC files.c sound.c)
tactus_target_defaults(example_sound)
target_compile_definitions(example_sound PUBLIC _GNU_SOURCE)
target_include_directories(example_sound PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(example_sound PUBLIC PkgConfig::SNDFILE m)
