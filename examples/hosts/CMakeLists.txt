cmake_minimum_required(VERSION 3.20)
project(hosts LANGUAGES C CXX Fortran)

include(cmake/Foehn.cmake)
foehn_add_library(stencils SOURCES ../hdiff.cpp EMIT gridtools fortran)

add_executable(from_c main.c)
target_link_libraries(from_c stencils)

add_executable(from_fortran main.f90)
target_link_libraries(from_fortran stencils)

find_package(GridTools REQUIRED)
add_executable(from_gridtools main.cpp)
target_link_libraries(from_gridtools stencils GridTools::gridtools)
