# GDCM comes through ITK, which may have a copy of its own. Its package lists each of its programs that is not installed.
set(CMAKE_MESSAGE_LOG_LEVEL NOTICE)
find_package(ITK 5 REQUIRED COMPONENTS ITKGDCM ITKIOMeta ITKIONRRD ITKNIFTI)
unset(CMAKE_MESSAGE_LOG_LEVEL)
find_package(Boost REQUIRED CONFIG)
find_package(Iconv REQUIRED)
find_package(pugixml REQUIRED)
find_package(TIFF 4.1 REQUIRED)
# These come without a CMake package, or with one whose names differ between releases.
set(plain_libraries isal jpeg lodepng turbojpeg yaml-cpp)
set(plain_headers isa-l/igzip_lib.h jpeglib.h lodepng.h turbojpeg.h yaml-cpp/yaml.h)
foreach(library header IN ZIP_LISTS plain_libraries plain_headers)
  find_path(${library}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${library}_LIBRARY ${library} REQUIRED)
  target_include_directories(tubula SYSTEM PRIVATE ${${library}_INCLUDE_DIR})
  target_link_libraries(tubula PRIVATE ${${library}_LIBRARY})
endforeach()

# A target of its own keeps ITK's include paths and definitions off every other source.
add_library(tubula_nifti OBJECT image/nifti.cpp)
set_target_properties(tubula_nifti PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(tubula_nifti PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(tubula_nifti SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
target_link_libraries(tubula_nifti PRIVATE tubula_options fmt::fmt TBB::tbb ${ITKNIFTI_LIBRARIES})
target_link_libraries(tubula PRIVATE tubula_nifti Boost::headers Iconv::Iconv pugixml::pugixml TIFF::TIFF)

# The library starts this program, and looks for it beside itself. Whatever reads images depends on it. Only it
# loads GDCM, ITK and FreeImage, so they neither slow a caller's start nor meet its own copies.
add_executable(tubula_decoder shield/decoder.cpp dicom/gdcm_file.cpp dicom/gdcm_header.cpp image/itk_reader.cpp
                              image/metaimage.cpp image/nrrd.cpp picture/bmp_and_gif.cpp)
find_path(freeimage_INCLUDE_DIR FreeImage.h REQUIRED)
find_library(freeimage_LIBRARY freeimage REQUIRED)
target_include_directories(tubula_decoder SYSTEM PRIVATE ${ITK_INCLUDE_DIRS} ${freeimage_INCLUDE_DIR})
target_link_libraries(tubula_decoder PRIVATE tubula tubula_options fmt::fmt ${ITK_LIBRARIES} ${freeimage_LIBRARY})
set_target_properties(tubula_decoder PROPERTIES OUTPUT_NAME libtubula-decoder INSTALL_RPATH $ORIGIN
                                                RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
# Each library that is loaded lengthens the start.
foreach(target tubula tubula_decoder)
  target_link_options(${target} PRIVATE $<HOST_LINK:LINKER:--as-needed>)
endforeach()
install(TARGETS tubula_decoder DESTINATION ${CMAKE_INSTALL_LIBDIR})
