add_executable(rpc-limit limit.c)
target_compile_definitions(rpc-limit PRIVATE _GNU_SOURCE)

add_executable(rpc-caf caf.cpp)
target_link_libraries(rpc-caf PRIVATE caf_core caf_io pthread)

pkg_check_modules(capnp REQUIRED IMPORTED_TARGET capnp-rpc)
add_custom_command(
    OUTPUT bench.capnp.c++ bench.capnp.h
    COMMAND capnp compile -oc++:${CMAKE_CURRENT_BINARY_DIR}
            --src-prefix=${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/bench.capnp
    DEPENDS bench.capnp)
add_executable(rpc-capnp capnp.cpp bench.capnp.c++)
target_include_directories(rpc-capnp SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(rpc-capnp PRIVATE PkgConfig::capnp)

pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++ protobuf)
find_program(grpc_plugin grpc_cpp_plugin REQUIRED)
add_custom_command(
    OUTPUT bench.pb.cc bench.pb.h bench.grpc.pb.cc bench.grpc.pb.h
    COMMAND protoc --cpp_out=. --grpc_out=. --plugin=protoc-gen-grpc=${grpc_plugin}
            -I${CMAKE_CURRENT_SOURCE_DIR} bench.proto
    DEPENDS bench.proto)
add_executable(rpc-grpc grpc.cpp bench.pb.cc bench.grpc.pb.cc)
target_include_directories(rpc-grpc SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(rpc-grpc PRIVATE PkgConfig::grpc)

add_custom_command(
    OUTPUT ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/rpc_bench.beam
    COMMAND erlc -Werror -o ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_CURRENT_SOURCE_DIR}/rpc_bench.erl
    DEPENDS rpc_bench.erl)
add_custom_target(bench-rpc DEPENDS rpc-tellask rpc-limit rpc-caf rpc-capnp rpc-grpc
                  ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/rpc_bench.beam)
