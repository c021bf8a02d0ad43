pkg_check_modules(codec_peers REQUIRED IMPORTED_TARGET msgpack jansson)

tellask_program(codec-typed typed.c)
target_link_libraries(codec-typed PRIVATE PkgConfig::codec_peers)
tellask_program(codec-graphs graphs.c)

# Without simdjson, this is compiled and not linked.
add_library(codec-documents-objects OBJECT documents.c)
tellask_compile(codec-documents-objects)
target_link_libraries(codec-documents-objects PRIVATE tellask::tellask PkgConfig::codec_peers)

if(NOT with_peers)
    return()
endif()

pkg_check_modules(simdjson REQUIRED IMPORTED_TARGET simdjson)
tellask_program(codec-documents $<TARGET_OBJECTS:codec-documents-objects> simdjson.cpp)
target_link_libraries(codec-documents PRIVATE PkgConfig::codec_peers PkgConfig::simdjson)

add_custom_target(bench-codec DEPENDS codec-documents codec-typed codec-graphs)
