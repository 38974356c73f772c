# Failing allocations, files and debuggers; leaks; races. docs/limits.md says how to run more.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(MEMSNAP_SANITIZE AND NOT MEMSNAP_SANITIZE MATCHES address)
  return() # the allocator is replaced in a way that suits only glibc's and AddressSanitizer's
endif()

add_library(fault_stage OBJECT debuggee.c inject.c stage.c)
set_target_properties(fault_stage PROPERTIES C_VISIBILITY_PRESET default)
target_link_libraries(fault_stage PUBLIC memsnap_commands)
foreach(function open mkostemp rename read write pread pwrite stat madvise time clock_gettime)
  target_link_options(fault_stage INTERFACE LINKER:--wrap=${function})
endforeach()
foreach(name sweep soak)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE fault_stage)
endforeach()

add_test(NAME fault_cores COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-cores.sh cores)
if(MEMSNAP_SANITIZE)
  target_compile_definitions(fault_stage PRIVATE HAS_ASAN)
  add_test(NAME fault_sweep COMMAND sweep cores 1 allocation)
  add_test(NAME fault_soak COMMAND soak cores 1)
else()
  add_test(NAME fault_sweep COMMAND sweep cores 1)
  add_test(NAME fault_soak COMMAND soak cores 10)
endif()
set_tests_properties(fault_cores PROPERTIES FIXTURES_SETUP cores)
set_tests_properties(fault_sweep fault_soak PROPERTIES FIXTURES_REQUIRED cores)

# ThreadSanitizer needs only the code that runs on threads. The library supplies the rest.
if(NOT MEMSNAP_SANITIZE)
  set(threaded base/work.c store/store.c snapshot/memory.c capture/fill.c delta/scan.c
      numeric/numbers.c numeric/index_set.c base/ranges.c file/chunks.c file/stream_read.c
      file/stream_write.c)
  list(TRANSFORM threaded PREPEND ${PROJECT_SOURCE_DIR}/core/)
  add_executable(race race.c ${threaded})
  target_compile_options(race PRIVATE -g1 -O1 -fsanitize=thread)
  target_link_options(race PRIVATE -fsanitize=thread)
  target_link_libraries(race PRIVATE memsnap_core)
  add_test(NAME fault_race COMMAND race)
endif()
