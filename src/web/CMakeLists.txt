tellask_find_dependencies(web)
if(NOT TELLASK_WEB OR NOT tellask_web_usable OR NOT TELLASK_TLS OR NOT TELLASK_ZLIB)
    message(STATUS "Leaving out tellask-web, which needs gumbo, brotli, OpenSSL and zlib")
    return()
endif()

file(GLOB web_sources CONFIGURE_DEPENDS *.c)
tellask_embed(web_sources tai_web_explorer explorer.html)
tellask_embed(web_sources tai_web_reload reload.js)

tellask_component(web SOURCES ${web_sources}
    LIBRARIES PkgConfig::tellask_web_needs OpenSSL::Crypto ZLIB::ZLIB)
