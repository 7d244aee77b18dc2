# The exported `replay` for a Cortex-M7, on QEMU's MPS2-AN500 board. docs/export.md has the commands.
cmake_minimum_required(VERSION 3.13)

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_FLAGS "-mcpu=cortex-m7 -mthumb -mfpu=fpv5-d16 -mfloat-abi=hard -Os -ffp-contract=fast")
project(cortex_m7 C)

add_subdirectory(${CONTROLLER} controller EXCLUDE_FROM_ALL)
add_executable(firmware board.c ${CONTROLLER}/replay.c)
target_compile_options(firmware PRIVATE -Wall -Wextra -Werror)
target_link_libraries(firmware ankle_mpc)
target_link_options(firmware PRIVATE
  -T ${PROJECT_SOURCE_DIR}/board.ld -nostartfiles --specs=rdimon.specs --specs=nano.specs -u_printf_float
  -Wl,--gc-sections,--wrap=ankle_mpc_step)
