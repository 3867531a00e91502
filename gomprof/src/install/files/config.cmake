# find_package(gomp-rs) gives:
#   gomp-rs::gomp-rs        builds a target with OpenMP, and links it against this runtime
#   gomp-rs_FORTRAN_SOURCE  the module gomp_profiler, to be listed among a target's sources

get_filename_component(_gomp_rs_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_gomp_rs_prefix "${_gomp_rs_prefix}/../../.." ABSOLUTE)
set(gomp-rs_FORTRAN_SOURCE "${_gomp_rs_prefix}/include/gomp-rs/gomp_profiler.f90")

if(NOT TARGET gomp-rs::gomp-rs)
  add_library(gomp-rs::gomp-rs INTERFACE IMPORTED)
  set(_gomp_rs_lib "${_gomp_rs_prefix}/lib/gomp-rs")
  # Link options, because CMake drops its own search path from a program that it installs, and
  # because the stub must come before any library that names libgomp.
  set(_gomp_rs_options -fopenmp "-L${_gomp_rs_lib}" "LINKER:-rpath=${_gomp_rs_lib}"
    "-Wl,--push-state,--no-as-needed,${_gomp_rs_lib}/libgomp_rs_link.so,--pop-state")
  set_target_properties(gomp-rs::gomp-rs PROPERTIES
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:C,CXX,Fortran>:-fopenmp>"
    INTERFACE_INCLUDE_DIRECTORIES "${_gomp_rs_prefix}/include/gomp-rs"
    INTERFACE_LINK_OPTIONS "${_gomp_rs_options}"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
endif()

unset(_gomp_rs_lib)
unset(_gomp_rs_options)
unset(_gomp_rs_prefix)
