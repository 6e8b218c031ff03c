# GDCM's package lists each of its programs that is not installed.
set(CMAKE_MESSAGE_LOG_LEVEL NOTICE)
find_package(ITK 5 REQUIRED COMPONENTS ITKIOGDCM ITKIOJPEG ITKIOMeta ITKIONIFTI ITKIONRRD ITKIOPNG ITKIOTIFF)
unset(CMAKE_MESSAGE_LOG_LEVEL)
# Intel's ISA-L, for gzip, comes without a CMake package.
find_path(ISAL_INCLUDE_DIR isa-l/igzip_lib.h REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
find_package(GIF 5.1 REQUIRED)
find_package(TIFF 4.1 REQUIRED)
# For camera calibrations.
find_package(EXPAT REQUIRED)
find_path(YAML_INCLUDE_DIR yaml.h REQUIRED)
find_library(YAML_LIBRARY yaml REQUIRED)
# Only to join checksums. ITK needs it too.
find_package(ZLIB REQUIRED)

# A target of its own keeps ITK's include paths and definitions off every other source.
add_library(tubula_itk OBJECT image/itk_file.cpp)
set_target_properties(tubula_itk PROPERTIES POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(tubula_itk PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(tubula_itk SYSTEM PRIVATE ${ITK_INCLUDE_DIRS} ${GDCM_INCLUDE_DIRS})
target_link_libraries(tubula_itk PRIVATE tubula_options fmt::fmt ${ITK_LIBRARIES})

target_include_directories(tubula SYSTEM PRIVATE ${ISAL_INCLUDE_DIR})
target_link_libraries(tubula PRIVATE tubula_itk GIF::GIF TIFF::TIFF ZLIB::ZLIB ${ISAL_LIBRARY})
target_include_directories(tubula SYSTEM PRIVATE ${YAML_INCLUDE_DIR})
target_link_libraries(tubula PRIVATE EXPAT::EXPAT ${YAML_LIBRARY})
# Each library that is loaded lengthens the program's start.
target_link_options(tubula PRIVATE $<HOST_LINK:LINKER:--as-needed>)

# The library starts this program, and looks for it beside itself. Whatever reads images depends on it.
add_executable(tubula_decoder shield/decoder.cpp)
target_link_libraries(tubula_decoder PRIVATE tubula tubula_options fmt::fmt)
set_target_properties(tubula_decoder PROPERTIES OUTPUT_NAME libtubula-decoder INSTALL_RPATH $ORIGIN
                                                RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
install(TARGETS tubula_decoder DESTINATION ${CMAKE_INSTALL_LIBDIR})
