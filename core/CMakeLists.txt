memsnap_require(libdw libdw-dev)
memsnap_require(libelf libelf-dev)
memsnap_require(libzstd libzstd-dev)
memsnap_require(libxxhash libxxhash-dev)
memsnap_require(jansson libjansson-dev)
find_path(UTHASH_INCLUDE_DIR uthash.h)
if(NOT UTHASH_INCLUDE_DIR)
  message(FATAL_ERROR "uthash.h was not found. On Debian: apt-get install uthash-dev")
endif()

file(GLOB sources CONFIGURE_DEPENDS */*.c)
add_library(memsnap_core STATIC ${sources})
target_include_directories(memsnap_core SYSTEM PUBLIC ${UTHASH_INCLUDE_DIR})
# libstdc++ is there for its demangler.
target_link_libraries(memsnap_core PUBLIC
  PkgConfig::libdw PkgConfig::libelf PkgConfig::libzstd PkgConfig::libxxhash PkgConfig::jansson
  Threads::Threads stdc++ m ${CMAKE_DL_LIBS})
