# A project of its own, because libFuzzer needs clang. It compiles only the readers. `make fuzz` runs it.
cmake_minimum_required(VERSION 3.22)
project(tubula_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
cmake_path(SET checkout NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
set(library ${checkout}/src/tubula)
set(TUBULA_SANITIZE ON CACHE BOOL "")
include(${checkout}/cmake/CompileOptions.cmake)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(TBB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp ${library}/core/*.cpp ${library}/io/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(host_memory|itk_file|encode|fingerprint|export_.*|.*_writer|graph_(tables|vtp))\\.cpp$")
list(FILTER sources EXCLUDE REGEX "/(mesh|version|staging|output_folder|gzip|ffmpeg|video_.*|pose|camera)\\.cpp$")
add_executable(tubula_fuzz ${sources} ${library}/compute/context.cpp ${library}/compute/parallel.cpp
                           ${library}/compute/free_memory.cpp ${checkout}/cli/arguments.cpp)
target_include_directories(tubula_fuzz PRIVATE ${checkout} ${checkout}/src ${checkout}/tests)
target_compile_options(tubula_fuzz PRIVATE -O1 -gline-tables-only -fsanitize=fuzzer -ffunction-sections)
# The sources of what the readers never call, such as writers, are not here.
target_link_options(tubula_fuzz PRIVATE -fsanitize=fuzzer -no-pie LINKER:--unresolved-symbols=ignore-in-object-files)
target_link_libraries(tubula_fuzz PRIVATE tubula_options fmt::fmt hwy::hwy TBB::tbb expat gif isal jpeg tiff yaml z)
set_source_files_properties(${library}/io/file.cpp PROPERTIES COMPILE_DEFINITIONS "mmap=copy_to_heap;munmap=free_copy")
