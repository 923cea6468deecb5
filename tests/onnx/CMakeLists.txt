if(NOT TARGET tactus_io)
  return()
endif()
tactus_add_tests(tactus_io)
target_compile_definitions(onnx_api PRIVATE _GNU_SOURCE)
target_sources(onnx_conformance PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/npy.c)
target_link_libraries(onnx_conformance PRIVATE PkgConfig::LIBARCHIVE)
target_compile_definitions(onnx_conformance PRIVATE _GNU_SOURCE
  CASES_ARCHIVE="${PROJECT_SOURCE_DIR}/../shared/data/onnx-node/cases.tar.xz")

# Makes the cases of test_onnx_random_graphs.py.
add_executable(onnx_save_random save_random.c ${PROJECT_SOURCE_DIR}/src/cli/npy.c)
tactus_target_defaults(onnx_save_random)
target_compile_definitions(onnx_save_random PRIVATE _GNU_SOURCE)
target_link_libraries(onnx_save_random PRIVATE tactus_io test_random_graphs)

# The test writes a model by hand, with helpers that a shared libtactus-io does not export.
if(BUILD_SHARED_LIBS)
  set(io ${PROJECT_SOURCE_DIR}/src/io)
  target_sources(onnx_api PRIVATE
    ${io}/bytes.c ${io}/protobuf.c ${io}/onnx/schema.c $<TARGET_OBJECTS:tactus_base>)
  target_include_directories(onnx_api SYSTEM PRIVATE ${NANOPB_INCLUDE_DIR})
  target_link_libraries(onnx_api PRIVATE ${NANOPB_LIBRARY})
endif()
