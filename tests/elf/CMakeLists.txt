# Unit tests of core/elf. They compile fixtures/ as they run, with several compilers and options.
pkg_check_modules(cmocka QUIET IMPORTED_TARGET cmocka)
if(NOT cmocka_FOUND)
  return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(elf_workshop STATIC workshop.c)
target_compile_definitions(elf_workshop PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
target_link_libraries(elf_workshop PUBLIC unit_support)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE elf_workshop)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
