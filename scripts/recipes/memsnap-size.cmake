# Prints a target's footprint after every link, with its difference from the link before.
#
#   include(memsnap-size.cmake)
#   memsnap_size(firmware --changed --budget flash=256K,ram=64K)
#
# The words after the target go to `memsnap size`. An exceeded budget fails the build.
find_program(MEMSNAP_PROGRAM memsnap REQUIRED)

function(memsnap_size target)
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND ${MEMSNAP_PROGRAM} size $<TARGET_FILE:${target}>
            --previous $<TARGET_FILE:${target}>.size ${ARGN}
    VERBATIM)
endfunction()
