# Configure with -DMEMSNAP_RECIPES=<the folder of memsnap-size.cmake>.
cmake_minimum_required(VERSION 3.18)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(firmware C)

add_executable(firmware app/main.c app/startup.c drivers/spi/port.c drivers/uart/port.c)
set(cpu -mcpu=cortex-m4 -mthumb)
target_compile_options(firmware PRIVATE ${cpu} -Os -g -ffunction-sections -fdata-sections)
target_link_options(firmware PRIVATE ${cpu} -nostartfiles --specs=nosys.specs -Wl,--gc-sections
                    -T${PROJECT_SOURCE_DIR}/firmware.ld)

include(${MEMSNAP_RECIPES}/memsnap-size.cmake)
memsnap_size(firmware --changed --budget flash=16K,ram=8K)
