# Written by `foehn cmake`. Include it after project().
#
#   foehn_add_library(<target> [STATIC | SHARED]
#                     SOURCES <file>...
#                     [EMIT gridtools fortran mpi cuda]  what to add to the C; gridtools by default
#                     [INCLUDE_DIRS <dir>...]       for the stencils' own #include lines
#                     [DEFINES <name>[=<value>]...]
#                     [OPTIONS <option>...])        for `foehn compile`, such as --precision f32
#
# Set FOEHN_EXECUTABLE if foehn is not on the PATH.

if(CMAKE_VERSION VERSION_LESS 3.20)
  message(FATAL_ERROR "Foehn.cmake needs CMake 3.20 or later")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.20)

enable_language(C)
find_program(FOEHN_EXECUTABLE foehn REQUIRED DOC "The foehn stencil compiler")

function(foehn_add_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED" "" "SOURCES;EMIT;INCLUDE_DIRS;DEFINES;OPTIONS")
  set(caller "foehn_add_library(${target})")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${caller}: unexpected arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(NOT arg_SOURCES)
    message(FATAL_ERROR "${caller} needs SOURCES")
  elseif(NOT arg_EMIT)
    set(arg_EMIT gridtools)
  endif()

  set(endings .c .h)
  foreach(wrapper IN LISTS arg_EMIT)
    if(wrapper STREQUAL "gridtools")
      list(APPEND endings .hpp)
    elseif(wrapper STREQUAL "fortran")
      list(APPEND endings _mod.f90)
    elseif(NOT wrapper MATCHES "^(c|mpi|cuda)$")
      message(FATAL_ERROR "${caller}: EMIT takes c, gridtools, fortran, mpi and cuda, not `${wrapper}`")
    endif()
  endforeach()
  list(TRANSFORM endings PREPEND _mpi OUTPUT_VARIABLE distributed)
  list(TRANSFORM endings PREPEND _cuda OUTPUT_VARIABLE on_gpu)
  list(TRANSFORM on_gpu REPLACE "^_cuda[.]c$" .cu)
  if("mpi" IN_LIST arg_EMIT)
    list(APPEND endings ${distributed})
  endif()
  if("cuda" IN_LIST arg_EMIT)
    list(APPEND endings ${on_gpu})
    if(NOT CMAKE_CUDA_COMPILER_LOADED)
      message(FATAL_ERROR "${caller}: EMIT cuda needs CUDA among the project's LANGUAGES")
    endif()
  endif()
  if("fortran" IN_LIST arg_EMIT AND NOT CMAKE_Fortran_COMPILER_LOADED)
    message(FATAL_ERROR "${caller}: EMIT fortran needs Fortran among the project's LANGUAGES")
  endif()

  list(JOIN arg_EMIT "," emit)
  list(TRANSFORM arg_INCLUDE_DIRS PREPEND -I)
  list(TRANSFORM arg_DEFINES PREPEND -D)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.foehn")
  set(generated "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source STEM LAST_ONLY stem)
    if("${folder}/${stem}.c" IN_LIST generated)
      message(FATAL_ERROR "${caller}: two sources would both become ${stem}.c")
    endif()
    list(TRANSFORM endings PREPEND "${folder}/${stem}" OUTPUT_VARIABLE outputs)
    add_custom_command(
      OUTPUT ${outputs}
      COMMAND "${FOEHN_EXECUTABLE}" compile "${source}" -o "${folder}" --emit "${emit}"
              --depfile "${folder}/${stem}.d" ${arg_INCLUDE_DIRS} ${arg_DEFINES} ${arg_OPTIONS}
      DEPENDS "${source}" "${FOEHN_EXECUTABLE}"
      DEPFILE "${folder}/${stem}.d"
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMENT "Compiling the stencils of ${stem}"
      VERBATIM)
    list(APPEND generated ${outputs})
  endforeach()

  set(kind "")
  if(arg_STATIC)
    set(kind STATIC)
  elseif(arg_SHARED)
    set(kind SHARED)
  endif()
  add_library(${target} ${kind} ${generated})
  file(MAKE_DIRECTORY "${folder}")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  set_target_properties(${target} PROPERTIES Fortran_MODULE_DIRECTORY "${folder}")
  target_compile_features(${target} PRIVATE c_std_99)
  if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
    # Without a build type, CMake would leave the loops unoptimised.
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C>:-fno-math-errno>")
    if(NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
      target_compile_options(${target} PRIVATE "$<$<AND:$<COMPILE_LANGUAGE:C>,$<CONFIG:>>:-O2>")
    endif()
  endif()
  # Intel's and NVIDIA's compilers reorder, fuse and flush to zero unless they are told not to.
  if(CMAKE_C_COMPILER_ID MATCHES "^Intel")
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C>:-fp-model=precise;-no-fma;-no-ftz>")
  elseif(CMAKE_C_COMPILER_ID MATCHES "^(NVHPC|PGI)$")
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C>:-Kieee;-Mnofma;-Mnoflushz;-Mnodaz>")
  endif()
  if(UNIX)
    target_link_libraries(${target} PRIVATE m)
  endif()

  find_package(OpenMP QUIET COMPONENTS C)
  if(OpenMP_C_FOUND)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_C)
  else()
    message(STATUS "${caller}: no OpenMP, so the stencils run on one thread")
  endif()
  if("mpi" IN_LIST arg_EMIT)
    find_package(MPI REQUIRED COMPONENTS C)
    target_link_libraries(${target} PUBLIC MPI::MPI_C)
    # In C++, mpi.h would bring in bindings that need a library of their own.
    target_compile_definitions(${target} INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  endif()
endfunction()

cmake_policy(POP)
