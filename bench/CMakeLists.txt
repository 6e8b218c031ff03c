# Each program times the library for the Python script of the same name.
foreach(name analyze ved ridges vesselness)
  add_executable(bench_${name} ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE tubula tubula_options nlohmann_json::nlohmann_json)
endforeach()
