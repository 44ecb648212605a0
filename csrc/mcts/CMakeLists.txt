add_library(ootd_mcts STATIC expansion.cpp search.cpp tree.cpp)
# A fused multiply-add rounds differently, which would break ties otherwise than the Python tree.
target_compile_options(ootd_mcts PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-ffp-contract=off>)
