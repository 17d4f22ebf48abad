include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/covary")
install(TARGETS covary EXPORT covaryTargets)
install(DIRECTORY cpp/include/ TYPE INCLUDE)
install(EXPORT covaryTargets NAMESPACE covary:: DESTINATION "${package_dir}")
write_basic_package_version_file(covaryConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/covaryConfig.cmake "${PROJECT_BINARY_DIR}/covaryConfigVersion.cmake"
        DESTINATION "${package_dir}")
