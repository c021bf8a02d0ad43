tellask_program(web-server server.c)
tellask_program(web-site site.c)
target_link_libraries(web-site PRIVATE tellask::web)

add_executable(web-load load.c)
target_compile_definitions(web-load PRIVATE _GNU_SOURCE)

add_custom_target(bench-web DEPENDS rpc-tellask web-server web-site web-load)
