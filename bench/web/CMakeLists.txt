tellask_program(web-server server.c)
tellask_program(web-site site.c)
target_link_libraries(web-site PRIVATE tellask::web)

tellask_program(web-publisher publisher.c)

foreach(name load subscribers bare-publisher)
    string(REPLACE - _ file ${name})
    add_executable(web-${name} ${file}.c)
    target_compile_definitions(web-${name} PRIVATE _GNU_SOURCE)
endforeach()

add_custom_target(bench-web DEPENDS rpc-tellask web-server web-site web-load web-publisher
    web-subscribers web-bare-publisher)
