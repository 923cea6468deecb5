# tactus_add_model(NAME MODEL [INPUTS file.npy...] [OPTIONS word...] [DEPENDS file...])
#
# Makes the static library NAME, whose header NAME.h declares `tac_graph *NAME_graph(void)`. Its
# source is written at build time by `tactus convert`, which is given INPUTS and OPTIONS. DEPENDS
# lists other files that the conversion reads, such as an ONNX model's external weights.

set(TACTUS_HOST_COMMAND "" CACHE FILEPATH "A tactus command that runs on the building machine")

function(tactus_find_converter result)
  if(TACTUS_HOST_COMMAND)
    set(converter ${TACTUS_HOST_COMMAND})
  elseif(TARGET tactus::command AND NOT CMAKE_CROSSCOMPILING)
    set(converter tactus::command)
  else()
    find_program(tactus_converter tactus NO_CACHE NO_CMAKE_FIND_ROOT_PATH NO_CMAKE_PATH)
    set(converter ${tactus_converter})
  endif()
  if(NOT converter)
    message(FATAL_ERROR "tactus_add_model needs a tactus command that runs on this machine. "
      "Set TACTUS_HOST_COMMAND to its path or, unless cross-compiling, build tactus with "
      "TACTUS_IO, TACTUS_AUDIO and TACTUS_COMMAND.")
  endif()
  set(${result} ${converter} PARENT_SCOPE)
endfunction()

function(tactus_add_model name model)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" "INPUTS;OPTIONS;DEPENDS")
  if(DEFINED given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tactus_add_model does not know \"${given_UNPARSED_ARGUMENTS}\". "
      "Put INPUTS, OPTIONS or DEPENDS before it.")
  endif()
  if(NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "tactus_add_model writes C. Add C to the LANGUAGES of your project.")
  endif()
  tactus_find_converter(converter)

  set(read "")
  foreach(path IN LISTS model given_INPUTS given_DEPENDS)
    get_filename_component(path "${path}" ABSOLUTE)
    if(IS_DIRECTORY "${path}")
      file(GLOB_RECURSE path CONFIGURE_DEPENDS "${path}/*")
    endif()
    list(APPEND read ${path})
  endforeach()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.model)
  add_custom_command(OUTPUT ${folder}/${name}.c ${folder}/${name}.h
    COMMAND ${CMAKE_COMMAND} -E make_directory ${folder}
    COMMAND ${converter} convert ${given_OPTIONS} ${model} ${given_INPUTS} ${folder}/${name}.c
    DEPENDS ${converter} ${read}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Converting ${model} to C"
    VERBATIM)

  add_library(${name} STATIC ${folder}/${name}.c ${folder}/${name}.h)
  # Hidden, so that two plug-ins in one host each keep their own model of that name.
  set_target_properties(${name} PROPERTIES
    C_STANDARD 11 C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${folder}>)
  target_link_libraries(${name} PUBLIC tactus::tactus)
endfunction()
