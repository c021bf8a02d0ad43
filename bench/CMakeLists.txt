# TELLASK_BENCH names benchmarks, which need their peers; or it is "own". Then bench/all is every C
# program here, and needs only the C libraries that scripts/lint installs.
if(TELLASK_BENCH STREQUAL own)
    set(with_peers OFF)
    set(benchmarks actors cluster codec heap js rpc spore store web)
else()
    set(with_peers ON)
    set(benchmarks ${TELLASK_BENCH})
    enable_language(CXX)
    set(CMAKE_CXX_STANDARD 17)
    set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
find_package(PkgConfig REQUIRED)

add_library(rpc-service OBJECT rpc/service.c)
tellask_compile(rpc-service)
target_link_libraries(rpc-service PRIVATE tellask::tellask)

tellask_program(rpc-tellask rpc/tellask.c $<TARGET_OBJECTS:rpc-service>)
tellask_program(metrics-calls metrics/calls.c)

foreach(name ${benchmarks})
    add_subdirectory(${name})
endforeach()
