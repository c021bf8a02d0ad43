tellask_program(actors-tellask tellask.c)
tellask_program(actors-streams streams.c)
tellask_program(actors-await await.c)

pkg_check_modules(glib REQUIRED IMPORTED_TARGET glib-2.0)
tellask_program(actors-owned owned.c)
target_link_libraries(actors-owned PRIVATE PkgConfig::glib)

if(NOT with_peers)
    return()
endif()

add_executable(actors-caf caf.cpp)
target_link_libraries(actors-caf PRIVATE caf_core pthread)

add_custom_command(
    OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/actors_bench.beam
    COMMAND erlc -Werror -o ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_CURRENT_SOURCE_DIR}/actors_bench.erl
    DEPENDS actors_bench.erl)
add_custom_target(bench-actors DEPENDS actors-tellask actors-streams actors-await actors-owned actors-caf
                  rpc-tellask ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/actors_bench.beam)
