# What pip builds: the extension module and the command, with tactus as an ordinary subproject.
cmake_minimum_required(VERSION 3.21)
project(tactus_python LANGUAGES C CXX)

foreach(part IO AUDIO SLEEF COMMAND)
  option(TACTUS_${part} "" ON)
endforeach()
add_subdirectory(.. tactus)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind CONFIG REQUIRED)
nanobind_add_module(_library STABLE_ABI NB_SUPPRESS_WARNINGS library.cpp)
target_link_libraries(_library PRIVATE tactus::io)

install(TARGETS _library LIBRARY DESTINATION tactus)
install(TARGETS tactus_command RUNTIME DESTINATION tactus/bin)
