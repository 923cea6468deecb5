# Build this folder by itself against an installed tactus, or with tactus and -DTACTUS_JUCE=ON.
cmake_minimum_required(VERSION 3.21)
if(NOT CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
  option(TACTUS_JUCE "Build the JUCE plug-in, to which JUCE's own licence applies" OFF)
  if(NOT TACTUS_JUCE)
    return()
  endif()
endif()
project(tactus_juce VERSION 1.1.0 LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(tactus CONFIG REQUIRED)
endif()
find_package(JUCE CONFIG REQUIRED)

tactus_add_model(built_in bitcrusher.onnx)

# JUCE leaves out the Audio Unit where it is not on a Mac.
juce_add_plugin(tactus_juce
  PRODUCT_NAME Tactus COMPANY_NAME tactus BUNDLE_ID org.tactus.example
  PLUGIN_MANUFACTURER_CODE Tact PLUGIN_CODE Tcrs
  FORMATS VST3 AU VST3_CATEGORIES Fx Distortion)
target_sources(tactus_juce PRIVATE editor.cpp meter.cpp model.cpp plugin.cpp scope.cpp)
target_compile_definitions(tactus_juce PUBLIC
  JUCE_USE_CURL=0 JUCE_WEB_BROWSER=0 JUCE_VST3_CAN_REPLACE_VST2=0)
target_link_libraries(tactus_juce PRIVATE
  built_in tactus::audio tactus::io juce::juce_audio_processors)
