# ootd_cpu: the CPU kernels, with their inner loops built once for each instruction set.

# Adds a build of the primitives to `target`. `sums` is the number of vector registers that a matrix
# tile may fill. Further arguments are compiler flags.
function(ootd_add_primitives target name lanes sums)
  add_library(ootd_${name} OBJECT ${PROJECT_SOURCE_DIR}/csrc/cpu/primitives.cpp)
  target_compile_definitions(ootd_${name} PRIVATE OOTD_SET=${name} OOTD_LANES=${lanes} OOTD_SUMS=${sums})
  # Every tile must fuse its multiplications and additions alike, or a row's last bit would depend on
  # how many rows share its slot.
  target_compile_options(ootd_${name} PRIVATE ${ARGN} -ffp-contract=fast -fno-math-errno
                         $<$<CXX_COMPILER_ID:GNU>:--param=avoid-fma-max-bits=0>)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:ootd_${name}>)
endfunction()

add_library(ootd_cpu STATIC
  csrc/attention/cpu.cpp
  csrc/complex/cpu_dense.cpp
  csrc/complex/cpu_resampled.cpp
  csrc/complex/faults.cpp
  csrc/cpu/instruction_sets.cpp
  csrc/graph_layer/cpu.cpp
  csrc/learning/divergence.cpp
  csrc/learning/noise.cpp
  csrc/linear/cpu.cpp
  csrc/object_mlp/cpu.cpp)
# Lets loops with a floating-point condition or a square root become vector loops.
target_compile_options(ootd_cpu PRIVATE -fno-trapping-math -fno-math-errno)

ootd_add_primitives(ootd_cpu baseline 4 12)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  ootd_add_primitives(ootd_cpu avx2 8 12 -mavx2 -mfma -mbmi)
  ootd_add_primitives(ootd_cpu avx512 16 24 -mavx512f -mfma -mbmi)
  target_compile_definitions(ootd_cpu PRIVATE OOTD_X86)
endif()

find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(ootd_cpu PRIVATE OpenMP::OpenMP_CXX)
endif()
target_compile_definitions(ootd_cpu INTERFACE OOTD_OPENMP=$<BOOL:${OpenMP_CXX_FOUND}>)
