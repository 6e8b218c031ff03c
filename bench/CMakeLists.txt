# Each program times the library for the Python script of the same name.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE tubula tubula_options nlohmann_json::nlohmann_json)
endforeach()
