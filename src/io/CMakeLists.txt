# Every format's probe is built, so that a file of one that is left out can be named.
file(GLOB sources CONFIGURE_DEPENDS *.c */probe.c c/*.c common/*.c svg/*.c)
list(FILTER sources EXCLUDE REGEX "/common/(metadata|protobuf)[.]c$")
add_library(tactus_io ${sources} system/paths.c system/${tactus_system}.c $<TARGET_OBJECTS:tactus_base>)
add_library(tactus::io ALIAS tactus_io)
tactus_target_defaults(tactus_io)
set_target_properties(tactus_io PROPERTIES OUTPUT_NAME tactus-io EXPORT_NAME io)
target_link_libraries(tactus_io PUBLIC tactus)

# The format in FOLDER has the option TACTUS_FOLDER. It may need files of common/, and dependencies.
function(tactus_format folder)
  cmake_parse_arguments(format "" "" "COMMON;USES" ${ARGN})
  string(TOUPPER ${folder} name)
  target_compile_definitions(tactus_io PRIVATE TAC_WITH_${name}=$<BOOL:${TACTUS_${name}}>)
  if(TACTUS_${name})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    list(TRANSFORM format_COMMON PREPEND common/)
    target_sources(tactus_io PRIVATE ${sources} ${format_COMMON})
    tactus_use(tactus_io PRIVATE ${format_USES} FOR TACTUS_${name})
  endif()
endfunction()

tactus_format(amp USES json-c)
tactus_format(coreml COMMON protobuf.c USES json-c nanopb)
tactus_format(nnef COMMON metadata.c USES json-c libarchive zlib)
tactus_format(onnx COMMON metadata.c protobuf.c USES json-c nanopb)
tactus_format(tflite)
tactus_optimise(tactus_io)

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  # nanopb comes as a static library, whose symbols are not ours to export.
  target_link_options(tactus_io PRIVATE LINKER:--exclude-libs,ALL)
endif()
