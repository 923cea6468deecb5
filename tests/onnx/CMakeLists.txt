if(NOT TACTUS_ONNX)
  return()
endif()
add_library(onnx_cases STATIC cases.c)
tactus_target_defaults(onnx_cases)
target_link_libraries(onnx_cases PUBLIC test_support tactus_io PRIVATE tactus_npy)
tactus_use(onnx_cases PRIVATE libarchive)
target_compile_definitions(onnx_cases PRIVATE
  CASES_ARCHIVE="${PROJECT_SOURCE_DIR}/../shared/data/onnx-node/cases.tar.xz")

tactus_add_tests(onnx_cases)
foreach(test onnx_api onnx_stored)
  target_compile_definitions(${test} PRIVATE STORED="${CMAKE_CURRENT_SOURCE_DIR}/stored")
endforeach()
target_link_libraries(onnx_flexible_sizes PRIVATE test_random_graphs)

# Makes the cases of test_onnx_random_graphs.py.
add_executable(onnx_save_random save_random.c)
tactus_target_defaults(onnx_save_random)
target_link_libraries(onnx_save_random PRIVATE tactus_io tactus_npy test_random_graphs)

# Makes some of those of test_onnx_loops.py.
add_executable(onnx_save_feedback save_feedback.c)
tactus_target_defaults(onnx_save_feedback)
target_link_libraries(onnx_save_feedback PRIVATE tactus_io tactus_npy test_support)

# Runs the cases of test_onnx_standard.py and test_onnx_faults.py.
add_executable(onnx_run_cases run_cases.c)
tactus_target_defaults(onnx_run_cases)
target_link_libraries(onnx_run_cases PRIVATE tactus_io tactus_npy test_support)

# Makes the cases of test_onnx_signals.py.
add_executable(onnx_save_signals save_signals.c)
tactus_target_defaults(onnx_save_signals)
target_link_libraries(onnx_save_signals PRIVATE tactus_io test_support)
