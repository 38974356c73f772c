# Only the headers are needed. Linking liblldb would tie the plugin to one version, and crash others.
file(GLOB llvm_includes /usr/lib/llvm-*/include)
find_path(LLDB_INCLUDE_DIR lldb/API/LLDB.h PATHS ${llvm_includes})
if(NOT LLDB_INCLUDE_DIR)
  memsnap_missing("LLDB's headers" liblldb-19-dev)
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(memsnap_lldb MODULE ${sources})
set_target_properties(memsnap_lldb PROPERTIES
  OUTPUT_NAME memsnap LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(memsnap_lldb SYSTEM PRIVATE ${LLDB_INCLUDE_DIR})
target_link_libraries(memsnap_lldb PRIVATE memsnap_commands)
# Lazy binding lets it load where liblldb's symbols are not yet global; see plugin.cpp.
target_link_options(memsnap_lldb PRIVATE
  LINKER:-z,lazy LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS memsnap_lldb DESTINATION ${CMAKE_INSTALL_LIBDIR}/memsnap)
