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

find_path(NANOFLANN_INCLUDE_DIR nanoflann.hpp REQUIRED)
target_include_directories(tubula SYSTEM PRIVATE ${NANOFLANN_INCLUDE_DIR})
add_subdirectory(io)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
list(FILTER sources EXCLUDE REGEX "/io/(dicom/gdcm_.*|image/(itk_reader|metaimage|nifti|nrrd)|picture/bmp_and_gif|shield/decoder)\\.cpp$")
if(NOT TUBULA_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX "\\.cu$")
endif()
list(FILTER sources EXCLUDE REGEX "/tubula/cluster/[^/]*$")
target_sources(tubula PRIVATE ${sources})
add_subdirectory(cluster)

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
tubula_embed_page(tubula report/web/report.html tubula/report/page.hpp report_template)
tubula_embed_page(tubula report/web/cohort.html tubula/report/page.hpp cohort_template)
# Pictures are lettered in a font that is built in, so they need none at run time.
find_file(TUBULA_FONT NAMES DejaVuSansMono.ttf DejaVuSans.ttf REQUIRED
          PATH_SUFFIXES fonts share/fonts/truetype/dejavu share/fonts/dejavu-sans-mono-fonts share/fonts/TTF)
tubula_embed_file(tubula ${TUBULA_FONT} tubula_font)
find_package(Freetype REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
target_link_libraries(tubula PRIVATE Freetype::Freetype Eigen3::Eigen)
# conda-forge has no OpenMesh. Without it, asking for a remeshed surface is an error that says so.
find_package(OpenMesh CONFIG QUIET)
if(OpenMesh_FOUND)
  target_link_libraries(tubula PRIVATE OpenMeshCore)
else()
  message(WARNING "OpenMesh was not found, so this build makes no surfaces for flow, and none below the voxel")
endif()
set_source_files_properties(surface/vessel/remeshing.cpp
                            PROPERTIES COMPILE_DEFINITIONS TUBULA_HAS_OPENMESH=$<BOOL:${OpenMesh_FOUND}>)
foreach(model vessels survey disc veins)
  tubula_embed_file(tubula ${CMAKE_CURRENT_SOURCE_DIR}/segment/learned/fundus-${model}.safetensors tubula_fundus_${model})
endforeach()

# Without fused multiply-adds, every back end finds the same classic ridges, and every processor the same phantom.
# The clearances of sacs do not depend on the width of the vectors either.
file(GLOB_RECURSE phantom_sources phantom/*.cpp)
set_source_files_properties(centerline/ridges/cpu.cpp graph/lesions/clearance.cpp ${phantom_sources}
                            PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
set_source_files_properties(centerline/ridges/cuda.cu PROPERTIES COMPILE_OPTIONS --fmad=false)

# The public interface: these are installed, and they stay compatible.
function(tubula_public_headers folder)
  list(TRANSFORM ARGN PREPEND ${folder}/ OUTPUT_VARIABLE headers)
  install(FILES ${headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tubula/${folder})
endfunction()
tubula_public_headers(core camera.hpp error.hpp geometry.hpp graph.hpp image.hpp mesh.hpp pose.hpp vector.hpp
                      version.hpp)
tubula_public_headers(compute context.hpp)
tubula_public_headers(filters distance.hpp label.hpp)
tubula_public_headers(nn model.hpp)
tubula_public_headers(enhance ved.hpp vesselness.hpp)
tubula_public_headers(centerline classic_ridges.hpp thin.hpp zhang_suen.hpp)
tubula_public_headers(segment contour.hpp grow.hpp)
tubula_public_headers(graph edit.hpp measures.hpp)
tubula_public_headers(anatomy retina.hpp)
tubula_public_headers(flow poiseuille.hpp)
tubula_public_headers(render surface.hpp)
tubula_public_headers(phantom cylinders.hpp tree.hpp)
tubula_public_headers(score score.hpp)
tubula_public_headers(io camera_io.hpp export_formats.hpp graph_io.hpp image_io.hpp label_names.hpp mesh_io.hpp
                      video.hpp)
tubula_public_headers(navigate tracker.hpp)
tubula_public_headers(pipeline analyze.hpp device_choice.hpp flow.hpp navigate.hpp revise.hpp ridges.hpp surfaces.hpp
                      trace.hpp)
