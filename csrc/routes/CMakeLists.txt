add_library(ootd_routes STATIC search.cpp states.cpp)
