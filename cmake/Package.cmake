# `cpack` in the build folder makes a .tar.gz and a .deb.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "The tactus project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

if(BUILD_SHARED_LIBS)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # Also runs ldconfig on installation.
else()
  # Linking a static library takes its dependencies' development packages.
  set(depends libc6-dev)
  foreach(library IN LISTS tactus_libraries)
    get_property(names TARGET ${library} PROPERTY TACTUS_DEPENDENCIES)
    foreach(name IN LISTS names)
      get_property(package TARGET tactus_with_${name} PROPERTY TACTUS_DEBIAN)
      list(APPEND depends ${package})
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES depends)
  list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
endif()

include(CPack)
