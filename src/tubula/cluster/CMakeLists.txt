# It builds on the library, which holds none of it. Only the Python module and the tests link it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tubula_cluster STATIC EXCLUDE_FROM_ALL ${sources})
set_target_properties(tubula_cluster PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_link_libraries(tubula_cluster PRIVATE tubula tubula_options fmt::fmt hwy::hwy)
