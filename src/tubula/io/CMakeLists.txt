# GDCM's package lists each of its programs that is not installed.
set(CMAKE_MESSAGE_LOG_LEVEL NOTICE)
find_package(ITK 5 REQUIRED COMPONENTS ITKIOMeta ITKIONRRD ITKNIFTI)
find_package(GDCM 3 REQUIRED)
unset(CMAKE_MESSAGE_LOG_LEVEL)
find_package(Boost REQUIRED CONFIG)
find_package(pugixml REQUIRED)
find_package(TIFF 4.1 REQUIRED)
# These come without a CMake package, or with one whose names differ between releases.
set(plain_libraries freeimage isal lodepng turbojpeg yaml-cpp)
set(plain_headers FreeImage.h isa-l/igzip_lib.h lodepng.h turbojpeg.h yaml-cpp/yaml.h)
foreach(library header IN ZIP_LISTS plain_libraries plain_headers)
  find_path(${library}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${library}_LIBRARY ${library} REQUIRED)
  target_include_directories(tubula SYSTEM PRIVATE ${${library}_INCLUDE_DIR})
  target_link_libraries(tubula PRIVATE ${${library}_LIBRARY})
endforeach()

# A target of its own keeps ITK's include paths and definitions off every other source.
add_library(tubula_itk OBJECT image/itk_file.cpp image/nifti.cpp)
set_target_properties(tubula_itk PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(tubula_itk PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(tubula_itk SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
target_link_libraries(tubula_itk PRIVATE tubula_options fmt::fmt TBB::tbb ${ITK_LIBRARIES})

target_link_libraries(tubula PRIVATE tubula_itk Boost::headers pugixml::pugixml TIFF::TIFF)
# Each library that is loaded lengthens the program's start.
target_link_options(tubula PRIVATE $<HOST_LINK:LINKER:--as-needed>)

# The library starts this program, and looks for it beside itself. Whatever reads images depends on it.
add_executable(tubula_decoder shield/decoder.cpp dicom/gdcm_file.cpp dicom/gdcm_header.cpp)
target_include_directories(tubula_decoder SYSTEM PRIVATE ${GDCM_INCLUDE_DIRS})
target_link_libraries(tubula_decoder PRIVATE tubula tubula_options fmt::fmt gdcmMSFF)
set_target_properties(tubula_decoder PROPERTIES OUTPUT_NAME libtubula-decoder INSTALL_RPATH $ORIGIN
                                                RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
install(TARGETS tubula_decoder DESTINATION ${CMAKE_INSTALL_LIBDIR})
