add_library(ootd_model STATIC
  added.cpp batch.cpp command_head.cpp counts.cpp dynamics.cpp encoders.cpp exclusions.cpp
  floats.cpp grammar.cpp heads.cpp layers.cpp links.cpp notes.cpp pairs.cpp play.cpp reach.cpp scores.cpp
  tape.cpp weights.cpp)
set_target_properties(ootd_model PROPERTIES UNITY_BUILD ON)
target_compile_options(ootd_model PRIVATE -fno-trapping-math)
target_link_libraries(ootd_model PUBLIC ootd_cpu $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
