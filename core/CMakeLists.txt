memsnap_require(libdw libdw-dev)
memsnap_require(libelf libelf-dev)
memsnap_require(libzstd libzstd-dev)
memsnap_require(libxxhash libxxhash-dev)
memsnap_require(zlib zlib1g-dev)
find_path(UTHASH_INCLUDE_DIR uthash.h)
if(NOT UTHASH_INCLUDE_DIR)
  memsnap_missing(uthash.h uthash-dev)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(memsnap_core STATIC ${sources})
target_include_directories(memsnap_core SYSTEM PUBLIC ${UTHASH_INCLUDE_DIR})
# libstdc++ is there for its demangler.
target_link_libraries(memsnap_core PUBLIC
  PkgConfig::libdw PkgConfig::libelf PkgConfig::libzstd PkgConfig::libxxhash PkgConfig::zlib
  Threads::Threads stdc++ m ${CMAKE_DL_LIBS})

# report/html/page.c embeds the HTML page's assets with the assembler. Their digest on its command line
# makes both the build and a compiler cache notice an edit.
file(GLOB assets CONFIGURE_DEPENDS report/html/page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})
foreach(asset IN LISTS assets)
  file(SHA1 ${asset} asset_digest)
  string(SHA1 page_digest "${page_digest}${asset_digest}")
endforeach()
set_source_files_properties(report/html/page.c PROPERTIES COMPILE_DEFINITIONS
  "MS_PAGE_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}/report/html/page\";MS_PAGE_DIGEST=${page_digest}")
