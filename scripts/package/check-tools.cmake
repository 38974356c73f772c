# Read by cpack, which would otherwise warn and go on to make a package with no dependencies.
if(CPACK_GENERATOR STREQUAL "DEB")
  find_program(MEMSNAP_SHLIBDEPS dpkg-shlibdeps)
  find_program(MEMSNAP_FILE file)
  if(NOT MEMSNAP_SHLIBDEPS OR NOT MEMSNAP_FILE)
    message(FATAL_ERROR "A package needs dpkg-shlibdeps and file:\n  apt-get install dpkg-dev file")
  endif()
endif()
