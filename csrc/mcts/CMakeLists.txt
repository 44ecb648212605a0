add_library(ootd_mcts INTERFACE)
