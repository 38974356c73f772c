# The man page and docs/reference.md, both written from the command tables by a program that is
# not installed. A cross build cannot run it, and goes without the man page.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  return()
endif()

add_executable(memsnap-manual manual.c markdown.c roff.c)
set_target_properties(memsnap-manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(memsnap-manual PRIVATE memsnap_commands)

add_custom_command(OUTPUT memsnap.1 reference.md DEPENDS memsnap-manual
  COMMAND memsnap-manual memsnap.1 reference.md)
add_custom_target(manual ALL DEPENDS memsnap.1 reference.md)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/memsnap.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

add_custom_target(update-reference
  COMMAND ${CMAKE_COMMAND} -E copy reference.md ${PROJECT_SOURCE_DIR}/docs/reference.md)
add_dependencies(update-reference manual)
