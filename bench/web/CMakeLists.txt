tellask_program(web-server server.c)

add_executable(web-load load.c)
target_compile_definitions(web-load PRIVATE _GNU_SOURCE)

add_custom_target(bench-web DEPENDS rpc-tellask web-server web-load)
