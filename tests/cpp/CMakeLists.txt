if(CMAKE_CROSSCOMPILING) # The toolchain files name only a C compiler.
  return()
endif()
enable_language(CXX)

function(tactus_cpp_defaults target)
  tactus_target_defaults(${target})
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 17 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF)
  target_link_libraries(${target} PRIVATE test_support)
endfunction()

add_executable(cpp_builder test_builder.cpp)
tactus_cpp_defaults(cpp_builder)
add_test(NAME cpp_builder COMMAND cpp_builder)

# The one file must compile with its casts, and fail over the operator without them.
set(check_syntax ${CMAKE_CXX_COMPILER} -std=c++17 -fsyntax-only -I${tactus_SOURCE_DIR}/include
    ${CMAKE_CURRENT_SOURCE_DIR}/missing_cast.cpp)
add_test(NAME cpp_with_cast COMMAND ${check_syntax})
add_test(NAME cpp_missing_cast COMMAND ${check_syntax} -DLEAVE_OUT_THE_CAST)
set_tests_properties(cpp_missing_cast PROPERTIES
  PASS_REGULAR_EXPRESSION "no match for .*operator\\*|invalid operands to binary expression")
set_tests_properties(cpp_builder cpp_with_cast cpp_missing_cast PROPERTIES LABELS cpp)
