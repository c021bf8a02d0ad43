tellask_program(rpc-asks asks.c $<TARGET_OBJECTS:rpc-service>)
tellask_program(rpc-local local.c $<TARGET_OBJECTS:rpc-service>)

add_executable(rpc-limit limit.c)
target_compile_definitions(rpc-limit PRIVATE _GNU_SOURCE)
add_executable(rpc-limit-order limit_order.c)
target_compile_definitions(rpc-limit-order PRIVATE _GNU_SOURCE)

if(NOT with_peers)
    return()
endif()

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

# Cargo knows what is out of date.
add_custom_target(rpc-rust
    COMMAND cargo build --quiet --release --locked --target-dir ${PROJECT_BINARY_DIR}/rust
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${PROJECT_BINARY_DIR}/rust/release/rpc-tarpc
            ${PROJECT_BINARY_DIR}/rust/release/rpc-actix ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/rust)

set(classes ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kontraktor)
file(GLOB java_sources CONFIGURE_DEPENDS kontraktor/*.java)
add_custom_command(
    OUTPUT ${classes}/bench/Main.class
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${classes}
    COMMAND mvn --batch-mode --quiet dependency:copy-dependencies -DoutputDirectory=${classes}
    COMMAND javac -encoding UTF-8 -cp "${classes}/*" -d ${classes} ${java_sources}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/kontraktor
    DEPENDS kontraktor/pom.xml ${java_sources}
    VERBATIM)

add_custom_target(bench-rpc DEPENDS
    rpc-tellask rpc-asks rpc-local rpc-limit rpc-limit-order rpc-caf rpc-capnp rpc-grpc rpc-rust
    ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/rpc_bench.beam ${classes}/bench/Main.class)
