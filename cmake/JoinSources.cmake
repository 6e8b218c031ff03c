# Compiles a target's sources several to a translation unit, as scripts/units.py packs them. A cold build is much
# faster, and one after a small change slower. Private names may be the same in two files, so CMake cannot do it alone.
function(tubula_join_sources target)
  find_program(TUBULA_PYTHON python3 REQUIRED)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "_template\\.cpp$")
  execute_process(COMMAND ${TUBULA_PYTHON} ${PROJECT_SOURCE_DIR}/scripts/units.py ${sources}
                  OUTPUT_VARIABLE units OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" units "${units}")
  foreach(unit IN LISTS units)
    list(FIND units "${unit}" number)
    string(REPLACE "|" ";" files "${unit}")
    set_source_files_properties(${files} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP joined${number})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes the files of a unit for headers, whose types should not have members from an anonymous namespace.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()
