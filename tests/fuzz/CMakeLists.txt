# Each fuzz_NAME.c is a libFuzzer target with its seeds in corpus/NAME. Unless the `fuzz` preset
# links libFuzzer, it gets a main that replays the files that it is given.
if(NOT TARGET tactus_io OR NOT TARGET tactus_audio)
  return()
endif()
option(TACTUS_FUZZ "Link the fuzz targets with libFuzzer" OFF)

file(GLOB sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS sources)
  get_filename_component(target ${source} NAME_WE)
  string(REPLACE fuzz_ "" name ${target})
  add_executable(${target} ${source})
  tactus_target_defaults(${target})
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_include_directories(${target} PRIVATE ..)
  target_link_libraries(${target} PRIVATE tactus_io)
  if(TACTUS_FUZZ)
    target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${target} PRIVATE replay.c)
  endif()

  file(GLOB seeds CONFIGURE_DEPENDS corpus/${name}/*)
  add_test(NAME ${target} COMMAND ${target} ${seeds})
  set_tests_properties(${target} PROPERTIES LABELS fuzz)
endforeach()

target_sources(fuzz_npy PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/npy.c)
target_link_libraries(fuzz_amp PRIVATE tactus_audio)
