# Each program times the library for the Python script of the same name. NAME_cuda.cu holds kernels to compare with.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE tubula tubula_options nlohmann_json::nlohmann_json)
  # All but one spend their time in the library, so optimising them would only lengthen the build.
  if(NOT name STREQUAL liver_sections)
    target_compile_options(bench_${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  endif()
  if(TUBULA_HAS_CUDA AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}_cuda.cu)
    target_sources(bench_${name} PRIVATE ${name}_cuda.cu)
  endif()
endforeach()
