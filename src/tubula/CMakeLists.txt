# Shared, so that ITK, Highway, oneTBB and the CUDA runtime stay out of the builds of its users.
add_library(tubula SHARED)
add_library(tubula::tubula ALIAS tubula)
set_target_properties(tubula PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                                        VISIBILITY_INLINES_HIDDEN ON)
target_compile_features(tubula PUBLIC cxx_std_20)
target_compile_options(tubula PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
target_compile_definitions(tubula PRIVATE TUBULA_VERSION="${PROJECT_VERSION}")
target_include_directories(tubula PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tubula PRIVATE tubula_options fmt::fmt hwy::hwy TBB::tbb nlohmann_json::nlohmann_json)

foreach(folder core compute filters enhance segment centerline graph render phantom score io pipeline)
  add_subdirectory(${folder})
endforeach()
