pkg_check_modules(codec_peers REQUIRED IMPORTED_TARGET msgpack jansson simdjson)

tellask_program(codec-documents documents.c simdjson.cpp)
target_link_libraries(codec-documents PRIVATE PkgConfig::codec_peers)
tellask_program(codec-typed typed.c)
target_link_libraries(codec-typed PRIVATE PkgConfig::codec_peers)
tellask_program(codec-graphs graphs.c)

add_custom_target(bench-codec DEPENDS codec-documents codec-typed codec-graphs)
