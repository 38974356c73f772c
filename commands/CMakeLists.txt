file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)

foreach(source IN LISTS sources)
  if(source MATCHES "/cmd_([a-z_]+)\\.c$")
    # ms_command_run and ms_command_find are functions.
    string(REGEX REPLACE "^run$" "run_program" name ${CMAKE_MATCH_1})
    string(REGEX REPLACE "^find$" "find_value" name ${name})
    string(APPEND MEMSNAP_DECLARATIONS "extern const ms_command ms_command_${name};\n")
    string(APPEND MEMSNAP_ADDRESSES "&ms_command_${name}, ")
  endif()
endforeach()
configure_file(table.c.in table.c @ONLY)

add_library(memsnap_commands STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/table.c)
target_link_libraries(memsnap_commands PUBLIC memsnap_core)
