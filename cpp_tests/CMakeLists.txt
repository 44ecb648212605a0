include_directories(.)
add_subdirectory(mcts)
