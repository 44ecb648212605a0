add_library(ootd_plans STATIC
  effects.cpp endings.cpp facts.cpp materials.cpp native_imagination.cpp novelty.cpp plans.cpp
  problem.cpp query.cpp relaxed_plan.cpp shortcuts.cpp tried.cpp)
set_target_properties(ootd_plans PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# A fused multiply-add rounds differently, which would break ties otherwise on some processors.
target_compile_options(ootd_plans PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-ffp-contract=off>)
target_link_libraries(ootd_plans PUBLIC ootd_model)
