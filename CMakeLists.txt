cmake_minimum_required(VERSION 3.19)

# project() would complain of a missing compiler without naming a package.
if(NOT CMAKE_CXX_COMPILER AND NOT CMAKE_TOOLCHAIN_FILE AND NOT DEFINED ENV{CXX})
  find_program(MEMSNAP_ANY_COMPILER NAMES c++ g++ clang++)
  if(NOT MEMSNAP_ANY_COMPILER)
    message(FATAL_ERROR "No C++ compiler was found. On Debian:\n  apt-get install g++")
  endif()
endif()
project(memsnap VERSION 0.1.0 DESCRIPTION "git diff for a running program's memory" LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

set(MEMSNAP_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(MEMSNAP_WERROR "Treat compiler warnings as errors" OFF)
option(MEMSNAP_TESTS "Build the unit tests if cmocka is installed" ON)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Nothing links to the plugins, so they need no multiarch folder, and init files get one path.
if(NOT DEFINED CMAKE_INSTALL_LIBDIR)
  set(CMAKE_INSTALL_LIBDIR lib)
endif()
include(GNUInstallDirs)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${MEMSNAP_WERROR}>:-Werror>
                    $<$<COMPILE_LANGUAGE:C>:-Werror=implicit-function-declaration>)
if(MEMSNAP_SANITIZE)
  add_compile_options(-g -fsanitize=${MEMSNAP_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${MEMSNAP_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  message(FATAL_ERROR "pkg-config was not found. On Debian:\n  apt-get install pkgconf")
endif()

# Notes a missing dependency and its Debian package. One error at the end names them all.
function(memsnap_missing name package)
  set_property(GLOBAL APPEND PROPERTY MEMSNAP_MISSING ${name})
  set_property(GLOBAL APPEND_STRING PROPERTY MEMSNAP_PACKAGES " ${package}")
endfunction()

# Defines PkgConfig::NAME.
function(memsnap_require name package)
  pkg_check_modules(${name} QUIET IMPORTED_TARGET GLOBAL ${name})
  if(NOT ${name}_FOUND)
    memsnap_missing(${name} ${package})
  endif()
endfunction()

add_subdirectory(core)
add_subdirectory(commands)

enable_testing()
file(GLOB parts CONFIGURE_DEPENDS plugin/*/CMakeLists.txt tests/*/CMakeLists.txt)
foreach(part IN LISTS parts)
  get_filename_component(folder ${part} DIRECTORY)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
  if(MEMSNAP_TESTS OR NOT folder MATCHES "^tests/")
    add_subdirectory(${folder})
  endif()
endforeach()
add_subdirectory(scripts/manual)

get_property(missing GLOBAL PROPERTY MEMSNAP_MISSING)
if(missing)
  list(JOIN missing ", " missing)
  get_property(packages GLOBAL PROPERTY MEMSNAP_PACKAGES)
  message(FATAL_ERROR "Not found: ${missing}. On Debian:\n  apt-get install${packages}")
endif()

include(scripts/package/package.cmake)
