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
  if(TACTUS_SLEEF)
    list(APPEND depends libsleef-dev)
  endif()
  if(TACTUS_IO)
    list(APPEND depends libarchive-dev libjson-c-dev libnanopb-dev zlib1g-dev)
  endif()
  list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
endif()

include(CPack)
