# What `cmake --install` and CPack do. Nothing installed names its prefix, so it can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/tellask)

# pkg-config finds the rest from where its file lies.
file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
string(REGEX REPLACE "/$" "" to_prefix ${to_prefix})

# `link` goes before the library, and `private` is for a static link.
function(install_library library description link private)
    if(NOT TARGET ${library})
        return()
    endif()
    install(TARGETS ${library} EXPORT ${library} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    if(NOT TELLASK_STATIC)
        install(TARGETS ${library}-shared EXPORT ${library}
            INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    endif()
    install(EXPORT ${library} NAMESPACE tellask:: FILE ${library}-targets.cmake DESTINATION ${package})

    if(NOT library STREQUAL "tellask")
        set(requires "tellask = ${PROJECT_VERSION}")
    endif()
    list(JOIN private " " private)
    configure_file(library.pc.in ${library}.pc @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${library}.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

install_library(tellask "${PROJECT_DESCRIPTION}" "" "${llhttp_libraries};-lssl;-lcrypto;-lz;-pthread")
install_library(tellask-web "Web apps for tellask" "" "${tellask_web_needs_STATIC_LDFLAGS};-lm")
install_library(tellask-spore "Spores for tellask" "" "${tellask_spore_needs_STATIC_LDFLAGS};-lm")

# A program that only changes its URL names nothing in this library, and the linker would drop it.
install_library(tellask-nats "Services on NATS for tellask"
    "-Wl,-u,ta_raw_nats,--push-state,--no-as-needed,-ltellask-nats,--pop-state " "")

install(TARGETS tellask-cli EXPORT tellask)
if(TARGET tellask-malloc)
    install(TARGETS tellask-malloc)
endif()
install(DIRECTORY ../include/tellask TYPE INCLUDE)

write_basic_package_version_file(tellask-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES tellask-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/tellask-config-version.cmake
    ../cmake/dependencies.cmake ../cmake/pack.cmake DESTINATION ${package})

set(data ${CMAKE_INSTALL_DATADIR})
install(FILES tellask.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion/tellask.bash DESTINATION ${data}/bash-completion/completions RENAME tellask)
install(FILES completion/tellask.fish DESTINATION ${data}/fish/vendor_completions.d)
install(FILES completion/tellask.zsh DESTINATION ${data}/zsh/site-functions RENAME _tellask)
install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(FILES ../LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY ../docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tellask authors")
set(CPACK_PACKAGE_DESCRIPTION "The libraries, static and shared; their headers; and the tellask command.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_OUTPUT_CONFIG_FILE ${PROJECT_BINARY_DIR}/CPackConfig.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libssl-dev, zlib1g-dev")
if(llhttp_libraries)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libllhttp-dev")
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "esbuild, pkg-config, libgumbo-dev, libbrotli-dev, liblua5.4-dev")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME tellask-${PROJECT_VERSION})
string(REGEX REPLACE "[][.*+?^$(){}|\\]" "\\\\\\0" root ${PROJECT_SOURCE_DIR})
string(REGEX REPLACE "[][.*+?^$(){}|\\]" "\\\\\\0" binaries ${PROJECT_BINARY_DIR})
set(CPACK_SOURCE_IGNORE_FILES "^${binaries}/" "^${root}/(\\.git|\\.cache|build|js/dist|js/node_modules)(/|$)"
    "^${root}/.*/__pycache__/")
include(CPack)
