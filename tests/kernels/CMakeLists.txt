add_library(kernels_trial STATIC trial.c fenced.c variants.c)
tactus_target_defaults(kernels_trial)
target_link_libraries(kernels_trial PUBLIC test_support)
tactus_add_tests(kernels_trial)

if(tactus_is_universal) # The rest are each for one architecture.
  return()
endif()

# The vector layer is inline, so its checks are compiled as each set's kernels are.
get_property(sets GLOBAL PROPERTY TACTUS_INSTRUCTION_SETS)
foreach(isa IN LISTS sets)
  add_library(kernels_checks_${isa} OBJECT vec/layer.c vec/maths.c)
  tactus_target_defaults(kernels_checks_${isa})
  target_link_libraries(kernels_checks_${isa} PRIVATE test_support)
  foreach(property COMPILE_OPTIONS COMPILE_DEFINITIONS)
    get_target_property(value tactus_kernels_${isa} ${property})
    set_property(TARGET kernels_checks_${isa} PROPERTY ${property} ${value})
  endforeach()

  add_executable(kernels_vec_${isa} vec/main.c)
  tactus_target_defaults(kernels_vec_${isa})
  target_compile_definitions(kernels_vec_${isa} PRIVATE TESTED_ISA="${isa}")
  target_link_libraries(kernels_vec_${isa} PRIVATE kernels_checks_${isa} kernels_trial)
  add_test(NAME kernels_vec_${isa} COMMAND kernels_vec_${isa})
  set_tests_properties(kernels_vec_${isa} PROPERTIES LABELS kernels SKIP_RETURN_CODE 77)
endforeach()

if("x86_64" IN_LIST tactus_architectures AND NOT BUILD_SHARED_LIBS)
  add_subdirectory(emulated)
endif()
