find_package(CLI11 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(tubula_program ${sources})
target_include_directories(tubula_program PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tubula_program PRIVATE tubula tubula_options CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
# No time is spent here at run time, and optimising CLI11 takes long.
target_compile_options(tubula_program PRIVATE -O0)
tubula_hide_symbols(tubula_program)

file(RELATIVE_PATH way_to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tubula_program PROPERTIES OUTPUT_NAME tubula INSTALL_RPATH "$ORIGIN/${way_to_library}")
install(TARGETS tubula_program)
