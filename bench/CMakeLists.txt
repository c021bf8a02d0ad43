enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
find_package(PkgConfig REQUIRED)

tellask_program(rpc-tellask rpc/tellask.c rpc/service.c)
tellask_program(rpc-asks rpc/asks.c rpc/service.c)
tellask_program(metrics-calls metrics/calls.c)

list(REMOVE_ITEM TELLASK_BENCH own)
foreach(name ${TELLASK_BENCH})
    add_subdirectory(${name})
endforeach()
