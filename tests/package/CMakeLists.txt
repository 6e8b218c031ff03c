# A project outside Tubula that uses the installed library. scripts/check-install builds it.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)

find_package(tubula REQUIRED)
add_executable(user main.cpp)
target_link_libraries(user PRIVATE tubula::tubula)

# Each installed header must compile alone, and must need only its own kind and the standard library.
get_target_property(include_folder tubula::tubula INTERFACE_INCLUDE_DIRECTORIES)
file(GLOB_RECURSE headers RELATIVE ${include_folder} ${include_folder}/tubula/*)
foreach(header ${headers})
  file(STRINGS ${include_folder}/${header} foreign REGEX "^#include <.*[./].*>")
  if(foreign)
    message(SEND_ERROR "${header} includes another library: ${foreign}")
  endif()
  file(CONFIGURE OUTPUT ${header}.cpp CONTENT "#include <${header}>\n")
  target_sources(user PRIVATE ${PROJECT_BINARY_DIR}/${header}.cpp)
endforeach()
