tactus_require(JSON_C json-c libjson-c-dev)
tactus_require(OPENBLAS openblas libopenblas-dev)
tactus_require(POPT popt libpopt-dev)
tactus_require_library(PTHREADPOOL pthreadpool pthreadpool.h libpthreadpool-dev)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(bench_support STATIC ${support_sources})
tactus_target_defaults(bench_support)
target_include_directories(bench_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(bench_support PUBLIC tactus_app tactus_io PkgConfig::JSON_C
  PRIVATE PkgConfig::POPT)

# Each NAME.c here is the program bench_NAME.
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(bench_${name} ${source})
  tactus_target_defaults(bench_${name})
  target_link_libraries(bench_${name} PRIVATE bench_support)
endforeach()
target_link_libraries(bench_kernels PRIVATE PkgConfig::OPENBLAS)
target_link_libraries(bench_threads PRIVATE Found::PTHREADPOOL)
target_sources(bench_images PRIVATE peers/python.c)
foreach(program bench_models bench_quantised)
  target_sources(${program} PRIVATE peers/job.c peers/tactus.c)
endforeach()
target_sources(bench_amps PRIVATE peers/tactus_amp.c)
target_link_libraries(bench_amps PRIVATE ${CMAKE_DL_LIBS})
target_link_libraries(bench_deadlines PRIVATE tactus_audio)

# Without libzita-convolver-dev, bench_long_filters times tactus alone.
find_library(ZITA_CONVOLVER zita-convolver)
if(ZITA_CONVOLVER)
  enable_language(CXX)
  target_sources(bench_long_filters PRIVATE peers/zita.cpp)
  target_compile_features(bench_long_filters PRIVATE cxx_std_17)
  target_compile_definitions(bench_long_filters PRIVATE BENCH_ZITA)
  target_link_libraries(bench_long_filters PRIVATE ${ZITA_CONVOLVER})
endif()

# bench/run installs the peers in this folder. Without it, tactus is timed alone.
set(TACTUS_PEERS "" CACHE PATH "Where ONNX Runtime and OpenVINO are installed")
if(TACTUS_PEERS)
  set(openvino ${TACTUS_PEERS}/python/openvino)
  file(GLOB libraries
    ${TACTUS_PEERS}/python/onnxruntime/capi/libonnxruntime.so.1 ${openvino}/libs/libopenvino_c.so.*)
  foreach(program bench_models bench_images bench_quantised)
    target_sources(${program} PRIVATE peers/onnxruntime.c peers/openvino.c)
    target_compile_definitions(${program} PRIVATE BENCH_PEERS)
    target_include_directories(${program} SYSTEM PRIVATE
      ${TACTUS_PEERS}/headers/include/onnxruntime/core/session ${openvino}/include)
    target_link_libraries(${program} PRIVATE ${libraries})
  endforeach()
endif()
