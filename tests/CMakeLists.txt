find_package(GTest REQUIRED)
find_package(ZLIB REQUIRED)
include(GoogleTest)
# Debian's RapidCheck comes without a CMake package.
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(tubula_tests ${test_sources})
target_include_directories(tubula_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
set_source_files_properties(support/data.cpp PROPERTIES COMPILE_DEFINITIONS TUBULA_CHECKOUT="${PROJECT_SOURCE_DIR}")
# Tests spend their time in the library, so heavier optimisation would only lengthen the build.
target_compile_options(tubula_tests PRIVATE -O1)
target_link_libraries(tubula_tests PRIVATE tubula tubula_cluster tubula_options fmt::fmt hwy::hwy GTest::gtest_main
                                           GTest::gmock ZLIB::ZLIB ${RAPIDCHECK_LIBRARY})
gtest_discover_tests(tubula_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
