pkg_check_modules(codec_peers REQUIRED IMPORTED_TARGET jansson)

# msgpack-c has changed its name, and Debian 13's pkg-config file for it has wrong paths.
find_library(MSGPACK_LIBRARY NAMES msgpack-c msgpackc REQUIRED)
target_link_libraries(PkgConfig::codec_peers INTERFACE ${MSGPACK_LIBRARY})

tellask_program(codec-typed typed.c)
target_link_libraries(codec-typed PRIVATE PkgConfig::codec_peers)
tellask_program(codec-graphs graphs.c)
tellask_program(codec-large large.c)

# Without simdjson, these are compiled and not linked.
add_library(codec-documents-objects OBJECT documents.c)
tellask_compile(codec-documents-objects)
target_link_libraries(codec-documents-objects PRIVATE tellask::tellask PkgConfig::codec_peers)
add_library(codec-order-objects OBJECT order.c)
tellask_compile(codec-order-objects)
target_link_libraries(codec-order-objects PRIVATE tellask::tellask)

if(NOT with_peers)
    return()
endif()

pkg_check_modules(simdjson REQUIRED IMPORTED_TARGET simdjson)
tellask_program(codec-documents $<TARGET_OBJECTS:codec-documents-objects> simdjson.cpp)
target_link_libraries(codec-documents PRIVATE PkgConfig::codec_peers PkgConfig::simdjson)

# On-Demand picks its instructions when it is compiled.
add_executable(codec-order $<TARGET_OBJECTS:codec-order-objects> ondemand.cpp)
target_compile_options(codec-order PRIVATE -O3 -march=native)
target_link_libraries(codec-order PRIVATE tellask::tellask PkgConfig::simdjson)

add_custom_target(bench-codec DEPENDS codec-documents codec-order codec-typed codec-graphs
    codec-large)
