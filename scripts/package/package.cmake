# What is installed besides the programs, and the Debian package. docs/install.md is the guide.
set(here ${CMAKE_CURRENT_LIST_DIR})

install(FILES ${here}/memsnap.bash RENAME memsnap
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY scripts/recipes DESTINATION ${CMAKE_INSTALL_DATADIR}/memsnap)
install(DIRECTORY core/value/described/shipped/
        DESTINATION ${CMAKE_INSTALL_DATADIR}/memsnap/descriptions)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PROJECT_CONFIG_FILE ${here}/check-tools.cmake)
set(CPACK_PRE_BUILD_SCRIPTS ${here}/finish.cmake)

# The format demands a maintainer, who is whoever builds the package.
set(CPACK_PACKAGE_CONTACT "unspecified" CACHE STRING "The package's maintainer: NAME <ADDRESS>")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A plugin for LLDB and GDB that takes snapshots of memory and names the bytes
that changed, and a program that compares snapshot files, cores and builds.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Debian's LLDBs conflict with each other, so any debugger that is already there must do.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "lldb-19 | lldb-22 | lldb-16 | lldb-15 | lldb-14 | lldb | gdb | gdb-multiarch")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, libc6-dbg")
configure_file(${here}/prerm.in package/prerm @ONLY)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/package/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
