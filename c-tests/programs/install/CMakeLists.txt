# A user's project, built against an installed gomp-rs.
cmake_minimum_required(VERSION 3.15)
project(app C Fortran)

find_package(gomp-rs 99 QUIET)
if(gomp-rs_FOUND)
  message(FATAL_ERROR "found a version that does not exist")
endif()
find_package(gomp-rs 0.1 REQUIRED)
add_compile_options(-Wall -Wextra -Werror)

add_executable(app app.c)
target_link_libraries(app PRIVATE gomp-rs::gomp-rs)

# A project that uses CMake's own OpenMP target need not remove it.
find_package(OpenMP REQUIRED COMPONENTS C)
add_executable(app-with-both app.c)
target_link_libraries(app-with-both PRIVATE OpenMP::OpenMP_C gomp-rs::gomp-rs)

add_executable(app-fortran ${gomp-rs_FORTRAN_SOURCE} app.f90)
target_link_libraries(app-fortran PRIVATE gomp-rs::gomp-rs)

install(TARGETS app app-with-both app-fortran)
