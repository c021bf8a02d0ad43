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

add_library(tellask-web-objects OBJECT ${web_sources})
tellask_compile(tellask-web-objects)
target_include_directories(tellask-web-objects PRIVATE .. ../../include)
target_link_libraries(tellask-web-objects PRIVATE PkgConfig::web_libraries OpenSSL::Crypto ZLIB::ZLIB)

add_library(tellask-web STATIC $<TARGET_OBJECTS:tellask-web-objects>)
add_library(tellask-web-shared SHARED $<TARGET_OBJECTS:tellask-web-objects>)
add_library(tellask::web ALIAS tellask-web)
add_library(tellask::web-shared ALIAS tellask-web-shared)

# The shared core hides its helpers, which hold no state; so those come from the archive behind it.
target_link_libraries(tellask-web PUBLIC tellask::tellask)
target_link_libraries(tellask-web-shared PUBLIC tellask::shared PRIVATE tellask::tellask)
target_link_options(tellask-web-shared PRIVATE LINKER:--exclude-libs,libtellask.a)

foreach(library tellask-web tellask-web-shared)
    tellask_compile(${library})
    target_link_libraries(${library} PRIVATE PkgConfig::web_libraries OpenSSL::Crypto ZLIB::ZLIB)
    set_target_properties(${library} PROPERTIES
        OUTPUT_NAME tellask-web
        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()
