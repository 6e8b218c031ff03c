# The module tubula._core. A build folder gets an importable package in python/; a wheel gets the library and the
# program too.

if(NOT DEFINED Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_folder
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT nanobind_folder)
  if(SKBUILD)
    message(FATAL_ERROR "The module needs nanobind and Python's headers; on Debian, install python3-dev")
  endif()
  message(STATUS "No Python with headers and nanobind: building without the Python module")
  return()
endif()
if(SKBUILD_SABI_COMPONENT)
  # CMake before 3.26 lacks this target. On Linux it is only the headers.
  add_library(Python::SABIModule INTERFACE IMPORTED)
  target_link_libraries(Python::SABIModule INTERFACE Python::Module)
endif()
set(nanobind_DIR ${nanobind_folder})
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(tubula_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN tubula ${sources})
target_include_directories(tubula_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tubula_python PRIVATE tubula tubula_cluster tubula_options fmt::fmt)
# No time is spent here at run time, and optimising the bindings takes long.
target_compile_options(tubula_python PRIVATE -O0)
tubula_hide_symbols(tubula_python)
add_dependencies(tubula_python tubula_program)
set(package ${CMAKE_CURRENT_BINARY_DIR}/tubula)
set_target_properties(tubula_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
                                               INSTALL_RPATH $ORIGIN/lib)

if(SKBUILD)
  install(TARGETS tubula_python DESTINATION tubula COMPONENT python)
  install(TARGETS tubula_program DESTINATION tubula/bin COMPONENT python)
  install(TARGETS tubula_decoder DESTINATION tubula/lib COMPONENT python)
  # A wheel cannot hold links, so the library goes in once, under the name by which it is loaded.
  install(FILES $<TARGET_FILE:tubula> DESTINATION tubula/lib RENAME $<TARGET_SONAME_FILE_NAME:tubula>
          COMPONENT python)
  install(PROGRAMS launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME tubula COMPONENT python)
  return()
endif()

# Links, so that an edit needs no build.
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tubula tubula/*)
list(REMOVE_ITEM entries __pycache__)
file(MAKE_DIRECTORY ${package})
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tubula/${entry} ${package}/${entry} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
