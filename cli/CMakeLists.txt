file(GLOB sources CONFIGURE_DEPENDS *.c new/*.c typescript/*.c)

# The files of `tellask new`; new/new.c lists them too.
foreach(file dockerignore gitignore CMakeLists.txt Containerfile README.md guestbook.c guestbook.h
        main.c test.c web/index.html)
    string(MAKE_C_IDENTIFIER template_${file} name)
    tellask_embed(sources ${name} new/template/${file})
endforeach()

tellask_program(tellask-cli ${sources})
add_executable(tellask::cli ALIAS tellask-cli)
target_link_libraries(tellask-cli PRIVATE m)
# The one header that the command shares with tellask-web.
target_include_directories(tellask-cli PRIVATE ../src/utf16)
set_target_properties(tellask-cli PROPERTIES
    OUTPUT_NAME tellask EXPORT_NAME cli RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(NOT TELLASK_STATIC)
    find_package(CURL 7.85 QUIET)
endif()
if(CURL_FOUND AND NOT TELLASK_STATIC)
    file(GLOB audit_sources CONFIGURE_DEPENDS audit/*.c)
    target_link_libraries(tellask-cli PRIVATE CURL::libcurl)
    target_compile_definitions(tellask-cli PRIVATE HAS_AUDIT)
    target_sources(tellask-cli PRIVATE ${audit_sources})
else()
    message(STATUS "Leaving out tellask audit, which needs a shared libcurl")
endif()
if(TARGET tellask::web)
    target_link_libraries(tellask-cli PRIVATE tellask::web)
    target_compile_definitions(tellask-cli PRIVATE HAS_WEB)
    target_sources(tellask-cli PRIVATE web/serve.c)
endif()
if(TARGET tellask::nats)
    target_link_libraries(tellask-cli PRIVATE tellask::nats)
    target_compile_definitions(tellask-cli PRIVATE HAS_NATS)
    target_sources(tellask-cli PRIVATE nats/gateway.c nats/services.c)
endif()
