cmake_minimum_required(VERSION 3.24)
project(ootd LANGUAGES CXX)

option(OOTD_PYTHON "Build the Python module" ON)
option(OOTD_TESTS "Build the C++ tests" OFF)
option(OOTD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# A function that another library could replace is never inlined.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
include_directories(csrc)
if(OOTD_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/cpu.cmake)
add_subdirectory(csrc/mcts)
add_subdirectory(csrc/model)
add_subdirectory(csrc/plans)

if(OOTD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_C NO_EXTRAS
    csrc/bindings/attention.cpp
    csrc/bindings/batches.cpp
    csrc/bindings/beliefs.cpp
    csrc/bindings/call.cpp
    csrc/bindings/complex.cpp
    csrc/bindings/graph_layer.cpp
    csrc/bindings/learning.cpp
    csrc/bindings/linear.cpp
    csrc/bindings/model.cpp
    csrc/bindings/module.cpp
    csrc/bindings/object_mlp.cpp
    csrc/bindings/plans.cpp
    csrc/bindings/tree.cpp
    csrc/bindings/watch.cpp)
  target_link_libraries(_C PRIVATE ootd_cpu ootd_mcts ootd_model ootd_plans)
  # pybind11's headers are most of the build, so they are compiled once.
  set_target_properties(_C PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  include(cmake/cuda.cmake)
  target_link_libraries(_C PRIVATE $<TARGET_NAME_IF_EXISTS:ootd_cuda>)
  install(TARGETS _C DESTINATION ootd)
endif()

if(OOTD_TESTS)
  enable_testing()
  add_subdirectory(cpp_tests)
endif()
