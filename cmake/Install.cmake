include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tubula)
install(TARGETS tubula EXPORT tubula)
install(EXPORT tubula FILE tubulaConfig.cmake NAMESPACE tubula:: DESTINATION ${package_folder})
write_basic_package_version_file(tubulaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/tubulaConfigVersion.cmake DESTINATION ${package_folder})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
