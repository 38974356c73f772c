pkg_check_modules(cmocka QUIET IMPORTED_TARGET cmocka)
if(NOT cmocka_FOUND)
  message(STATUS "No unit tests: cmocka was not found. On Debian: apt-get install libcmocka-dev")
  return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(unit_support STATIC ${support})
target_link_libraries(unit_support PUBLIC memsnap_commands PkgConfig::cmocka)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# Compiles every header in one file, so that no name has two definitions.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/core/*.h ${PROJECT_SOURCE_DIR}/commands/*.h)
list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"\n")
string(JOIN "" includes ${headers})
file(CONFIGURE OUTPUT all_headers.c CONTENT "${includes}")
add_library(all_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.c)
target_link_libraries(all_headers PRIVATE memsnap_commands)

# The stages of a diff call downwards only.
add_test(NAME diff_has_no_cycle
         COMMAND ${PROJECT_SOURCE_DIR}/scripts/check-calls.sh ${CMAKE_NM}
                 "$<FILTER:$<TARGET_OBJECTS:memsnap_core>,INCLUDE,[.]dir/([.]/)?diff/>"
         COMMAND_EXPAND_LISTS)
