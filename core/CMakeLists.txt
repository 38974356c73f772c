memsnap_require(libdw libdw-dev)
memsnap_require(libelf libelf-dev)
memsnap_require(libzstd libzstd-dev)
memsnap_require(libxxhash libxxhash-dev)
memsnap_require(zlib zlib1g-dev)
find_path(UTHASH_INCLUDE_DIR uthash.h)
if(NOT UTHASH_INCLUDE_DIR)
  memsnap_missing(uthash.h uthash-dev)
endif()
# Its demangler of Rust's names is linked statically.
find_library(IBERTY_LIBRARY NAMES iberty_pic iberty)
find_path(IBERTY_INCLUDE_DIR libiberty/demangle.h)
if(NOT IBERTY_LIBRARY OR NOT IBERTY_INCLUDE_DIR)
  memsnap_missing(libiberty libiberty-dev)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(memsnap_core STATIC ${sources})
target_include_directories(memsnap_core SYSTEM PUBLIC ${UTHASH_INCLUDE_DIR})
# libstdc++ is there for its demangler.
target_link_libraries(memsnap_core PUBLIC
  PkgConfig::libdw PkgConfig::libelf PkgConfig::libzstd PkgConfig::libxxhash PkgConfig::zlib
  ${IBERTY_LIBRARY} Threads::Threads stdc++ m ${CMAKE_DL_LIBS})

# A source embeds a folder's files with the assembler: see base/embed.h. Their digest on its command
# line makes both the build and a compiler cache notice an edit.
function(embed source folder)
  file(GLOB assets CONFIGURE_DEPENDS ${folder}/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})
  set(digest "")
  foreach(asset IN LISTS assets)
    file(SHA1 ${asset} asset_digest)
    string(SHA1 digest "${digest}${asset_digest}")
  endforeach()
  set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS
    "MS_EMBED_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}/${folder}\";MS_EMBED_DIGEST=${digest}")
endfunction()
embed(report/html/page.c report/html/page)
embed(value/described/shipped.c value/described/shipped)
