# Each file of jobs/ runs the library for the Python script of the same name. NAME_cuda.cu holds kernels to compare with.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS jobs/*.cpp jobs/*.cu)
if(NOT TUBULA_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX "\\.cu$")
endif()
add_executable(tubula_bench ${sources})
target_link_libraries(tubula_bench PRIVATE tubula tubula_options hwy::hwy nlohmann_json::nlohmann_json)

# Most spend their time in the library, so optimising them would only lengthen the build.
list(FILTER sources EXCLUDE REGEX "(\\.cu|/ceilings\\.cpp|/liver_sections\\.cpp)$")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O0)
tubula_hide_symbols(tubula_bench)
