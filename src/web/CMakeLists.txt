find_package(PkgConfig QUIET)
if(TELLASK_WEB AND PKG_CONFIG_FOUND)
    pkg_check_modules(web_libraries QUIET IMPORTED_TARGET GLOBAL gumbo libbrotlienc)
endif()
if(NOT TELLASK_WEB OR NOT web_libraries_FOUND)
    message(STATUS "Leaving out tellask-web, which needs gumbo and brotli")
    return()
endif()

file(GLOB web_sources CONFIGURE_DEPENDS *.c)
foreach(file explorer.html reload.js)
    get_filename_component(name ${file} NAME_WE)
    add_custom_command(OUTPUT ${name}.c DEPENDS ${file}
        COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/${file} -DOUTPUT=${name}.c
            -DNAME=tai_web_${name} ${embed})
    list(APPEND web_sources ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
endforeach()

tellask_component(web SOURCES ${web_sources}
    LIBRARIES PkgConfig::web_libraries OpenSSL::Crypto ZLIB::ZLIB)
