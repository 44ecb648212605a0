include_directories(.)
add_subdirectory(kernels)
add_subdirectory(mcts)
add_subdirectory(model)
