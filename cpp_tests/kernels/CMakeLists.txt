# The .cu files, unchanged, compiled as C++ against the emulated runtime.
set(cuda_sources attention complex graph_layer object_mlp)
list(TRANSFORM cuda_sources REPLACE "^(.+)$" "${PROJECT_SOURCE_DIR}/csrc/\\1/cuda.cu")
set_source_files_properties(${cuda_sources} PROPERTIES LANGUAGE CXX)
add_library(kernel_harness STATIC emulation/fibers.cpp ${cuda_sources})
target_include_directories(kernel_harness PUBLIC emulation)
target_link_libraries(kernel_harness PUBLIC ootd_cpu)

# Few machines have AVX-512, but any can check the logic of its tiles.
ootd_add_primitives(kernel_harness wide 16 24 -O1 -Wno-psabi)

foreach(kernel complex layers object_mlp)
  add_executable(${kernel}_test ${kernel}_test.cpp)
  target_compile_options(${kernel}_test PRIVATE -O1)
  target_link_libraries(${kernel}_test PRIVATE kernel_harness)
  foreach(device cpu emulated_cuda)
    add_test(NAME ${kernel}_${device} COMMAND ${kernel}_test ${device})
  endforeach()
endforeach()
target_link_libraries(complex_test PRIVATE ootd_model)  # for the tape's decode
