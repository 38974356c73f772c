file(GLOB sources CONFIGURE_DEPENDS *.c)

# The program needs a clang build whose MEMSNAP_SANITIZE has fuzzer-no-link, as run.py makes.
if(NOT MEMSNAP_SANITIZE MATCHES "fuzzer-no-link")
  # This is never built. It gives clang-tidy the files' flags.
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${sources})
  return()
endif()

memsnap_require(jansson libjansson-dev)
add_executable(fuzz ${sources})
# The harness's own branches are no news to the fuzzer.
target_compile_options(fuzz PRIVATE -fno-sanitize=fuzzer-no-link)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz PRIVATE unit_support PkgConfig::jansson)

# clang counts adding 0 to a null pointer as an overflow, and that is the end of an empty MS_ARRAY.
target_compile_options(memsnap_core PUBLIC -fno-sanitize=pointer-overflow)
