if(NOT TARGET tactus_io)
  return()
endif()
tactus_add_tests(tactus_io)
target_compile_definitions(onnx_api PRIVATE _GNU_SOURCE STORED="${CMAKE_CURRENT_SOURCE_DIR}/stored")
target_link_libraries(onnx_conformance PRIVATE tactus_npy PkgConfig::LIBARCHIVE)
target_compile_definitions(onnx_conformance PRIVATE _GNU_SOURCE
  CASES_ARCHIVE="${PROJECT_SOURCE_DIR}/../shared/data/onnx-node/cases.tar.xz")

# Makes the cases of test_onnx_random_graphs.py.
add_executable(onnx_save_random save_random.c)
tactus_target_defaults(onnx_save_random)
target_compile_definitions(onnx_save_random PRIVATE _GNU_SOURCE)
target_link_libraries(onnx_save_random PRIVATE tactus_io tactus_npy test_random_graphs)
