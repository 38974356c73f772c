# Readline is linked here and nowhere else: it clashes with the libedit that LLDB has loaded.
memsnap_require(readline libreadline-dev)

add_executable(memsnap editor.c main.c shell.c terminal.c)
target_link_libraries(memsnap PRIVATE memsnap_commands PkgConfig::readline)
install(TARGETS memsnap)

# Once installed, the program finds the debugger plugins from its own place.
file(RELATIVE_PATH plugins ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/memsnap)
set_source_files_properties(${PROJECT_SOURCE_DIR}/commands/batch/launch.c TARGET_DIRECTORY memsnap_commands
  PROPERTIES COMPILE_DEFINITIONS MEMSNAP_PLUGIN_FOLDER="${plugins}")
