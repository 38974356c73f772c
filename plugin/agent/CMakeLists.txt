# The agent is loaded into the user's program, so it depends on the C library alone.
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
  get_directory_property(options ${property})
  list(FILTER options EXCLUDE REGEX "sanitize")
  set_directory_properties(PROPERTIES ${property} "${options}")
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(memsnap-agent MODULE ${sources})
target_link_libraries(memsnap-agent PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(memsnap-agent PRIVATE -Wl,-z,now -Wl,-z,defs -Wl,-Bsymbolic)
# With its own symbols, a user's `break copy` or `break work` would stop in the agent too.
target_link_options(memsnap-agent PRIVATE -s)
# A shortcut must end in a jump, which leaves the program's own return address in place.
set_source_files_properties(hooks.c PROPERTIES COMPILE_OPTIONS -O2)
install(TARGETS memsnap-agent LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/memsnap)
