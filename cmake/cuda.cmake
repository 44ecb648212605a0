# ootd_cuda: the CUDA kernels, if there is an nvcc that can build them. Its users see OOTD_CUDA and
# OOTD_CUDA_ARCHITECTURES defined.

# The environment outranks the cache, because it is the easy way to set an option through pip.
set(OOTD_CUDA AUTO CACHE STRING "Build the CUDA kernels: AUTO, ON or OFF")
if(NOT "$ENV{OOTD_CUDA}" STREQUAL "")
  set(OOTD_CUDA "$ENV{OOTD_CUDA}")
endif()
string(TOUPPER "${OOTD_CUDA}" OOTD_CUDA)
if(NOT OOTD_CUDA)
  return()
endif()

macro(ootd_give_up_cuda reason)
  if(NOT OOTD_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "OOTD_CUDA is on, but ${reason}")
  endif()
  message(WARNING "Building ootd without CUDA, because ${reason}")
  return()
endmacro()

# This builds a small program, so it also rejects an nvcc that refuses the host compiler.
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  ootd_give_up_cuda("no working nvcc was found. Put one on PATH or name it in CUDACXX.")
endif()
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE banner ERROR_QUIET)
if(NOT banner MATCHES "release ([0-9.]+)" OR CMAKE_MATCH_1 VERSION_LESS 11.8)
  ootd_give_up_cuda("${CMAKE_CUDA_COMPILER} is not nvcc 11.8 or later.")
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE listing)
  string(REGEX MATCHALL "[0-9]+" known "${listing}")
  set(chosen ${known})
  list(FILTER chosen INCLUDE REGEX "^(75|80|90)$")
  if(NOT chosen)  # an nvcc that has dropped them all
    list(GET known 0 chosen)
  endif()
  # The newest keeps its PTX too, which the driver compiles for later GPUs.
  list(SORT chosen COMPARE NATURAL)
  list(POP_BACK chosen newest)
  list(TRANSFORM chosen APPEND -real)
  set(CMAKE_CUDA_ARCHITECTURES ${chosen} ${newest})
endif()

set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)  # so that the module imports on a machine with no driver
enable_language(CUDA)

list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^([0-9]+[a-z]?)$" "sm_\\1 compute_\\1" OUTPUT_VARIABLE names)
list(TRANSFORM names REPLACE "^(.+)-real$" "sm_\\1")
list(TRANSFORM names REPLACE "^(.+)-virtual$" "compute_\\1")
list(JOIN names " " names)
message(STATUS "Building ootd's CUDA kernels for ${names}")

add_library(ootd_cuda STATIC
  csrc/attention/cuda.cu csrc/complex/cuda.cu csrc/graph_layer/cuda.cu csrc/object_mlp/cuda.cu)
target_compile_options(ootd_cuda PRIVATE -Xptxas=--warn-on-spills)
target_compile_definitions(ootd_cuda INTERFACE OOTD_CUDA OOTD_CUDA_ARCHITECTURES="${names}")
target_link_libraries(ootd_cuda PRIVATE ootd_cpu)
# Torch loads a CUDA runtime of its own, and neither may bind to the other's symbols.
target_link_options(ootd_cuda INTERFACE LINKER:--exclude-libs,ALL)
