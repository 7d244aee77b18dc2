# ankle-mpc export --mass 85 --out controller
# cmake -S examples/cpp -B build -DCONTROLLER=$PWD/controller && cmake --build build && build/loop
cmake_minimum_required(VERSION 3.13)
project(loop CXX)

add_subdirectory(${CONTROLLER} controller EXCLUDE_FROM_ALL)
add_executable(loop loop.cpp)
target_compile_features(loop PRIVATE cxx_std_11)
target_compile_options(loop PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(loop ankle_mpc)
