# What `cmake --install` and CPack do. Nothing installed names its prefix, so it can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/tellask)

# pkg-config finds the rest from where its file lies.
file(RELATIVE_PATH to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
string(REGEX REPLACE "/$" "" to_prefix ${to_prefix})

# LINK goes before the library. A static link also needs the packages in REQUIRES, and then LIBS.
function(install_library library description)
    cmake_parse_arguments(PARSE_ARGV 2 the "" "LINK;LIBS" "REQUIRES")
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
    list(JOIN the_REQUIRES ", " private)
    configure_file(library.pc.in ${library}.pc @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${library}.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

    # pkg-config prefers this file in the build folder. It names the archive, so a program runs as it is.
    if(the_LINK)
        string(REGEX MATCH "^-Wl,-u,[a-z_]+" keep "${the_LINK}")
    endif()
    configure_file(uninstalled.pc.in ${PROJECT_BINARY_DIR}/${library}-uninstalled.pc @ONLY)
endfunction()

set(core_needs "")
set(debian_needs "")
macro(core_needs is_used module package)
    if(${is_used})
        list(APPEND core_needs ${module})
        list(APPEND debian_needs ${package})
    endif()
endmacro()
core_needs(TELLASK_TLS "libssl;libcrypto" libssl-dev)
core_needs(TELLASK_ZLIB zlib zlib1g-dev)
core_needs(LLHTTP_LIBRARY libllhttp libllhttp-dev)

install_library(tellask "${PROJECT_DESCRIPTION}" REQUIRES ${core_needs} LIBS -pthread)
install_library(tellask-web "Web apps for tellask"
    REQUIRES gumbo libbrotlienc libbrotlicommon libcrypto zlib LIBS -lm)
install_library(tellask-spore "Spores for tellask" REQUIRES ${tellask_spore_needs_MODULE_NAME} LIBS -lm)
install_library(tellask-store "Durable actors for tellask" REQUIRES sqlite3 LIBS -lm)

# A program that only changes its URL names nothing in this library, and the linker would drop it.
install_library(tellask-nats "Services on NATS for tellask" REQUIRES libcrypto
    LINK -Wl,-u,ta_raw_nats,--push-state,--no-as-needed,-ltellask-nats,--pop-state)

install(TARGETS tellask-cli EXPORT tellask)
if(TARGET tellask-malloc)
    install(TARGETS tellask-malloc)
endif()
install(DIRECTORY ../include/tellask TYPE INCLUDE)

write_basic_package_version_file(tellask-config-version.cmake COMPATIBILITY SameMajorVersion)
configure_file(tellask-config.cmake.in tellask-config.cmake @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tellask-config.cmake
    ${CMAKE_CURRENT_BINARY_DIR}/tellask-config-version.cmake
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

# pkg-config refuses a library whose private requirements are missing.
if(TARGET tellask-web)
    list(APPEND debian_needs libgumbo-dev libbrotli-dev)
endif()
if(TARGET tellask-spore)
    list(APPEND debian_needs liblua5.4-dev)
endif()
if(TARGET tellask-store)
    list(APPEND debian_needs libsqlite3-dev)
endif()
list(JOIN debian_needs ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "esbuild, pkg-config")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME tellask-${PROJECT_VERSION})
string(REGEX REPLACE "[][.*+?^$(){}|\\]" "\\\\\\0" root ${PROJECT_SOURCE_DIR})
string(REGEX REPLACE "[][.*+?^$(){}|\\]" "\\\\\\0" binaries ${PROJECT_BINARY_DIR})
set(CPACK_SOURCE_IGNORE_FILES "^${binaries}/" "^${root}/(\\.git|\\.cache|build|js/dist|js/node_modules)(/|$)"
    "^${root}/.*/__pycache__/")
include(CPack)
