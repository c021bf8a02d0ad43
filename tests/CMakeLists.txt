# A few tests reach into src/, for what the public API cannot bring about in reasonable time.
function(tellask_test target)
    tellask_program(${target} ${ARGN})
    target_include_directories(${target} PRIVATE . ../src)
    target_link_libraries(${target} PRIVATE tellask-llhttp)
endfunction()

add_library(test-shop OBJECT bank.c club.c desk.c lab.c shop.c zoo.c)
tellask_compile(test-shop)
target_link_libraries(test-shop PRIVATE tellask::tellask)

if(TARGET tellask::spore)
    add_library(test-archive OBJECT spore/archive.c)
    tellask_compile(test-archive)
    target_include_directories(test-archive PRIVATE .)
    target_link_libraries(test-archive PUBLIC tellask::spore PkgConfig::tellask_spore_needs)
endif()

if(TELLASK_TESTS)
    tellask_test(shop-server shop_server.c)
    target_link_libraries(shop-server PRIVATE test-shop)

    tellask_test(actors-server actors_server.c)
    target_link_libraries(actors-server PRIVATE test-shop)

    tellask_test(club-server club_server.c)
    target_link_libraries(club-server PRIVATE test-shop)

    if(TARGET tellask::nats)
        add_library(test-clerk OBJECT cluster/clerk.c)
        tellask_compile(test-clerk)
        target_link_libraries(test-clerk PRIVATE tellask::tellask)
        foreach(side server client)
            tellask_program(clerk-${side} cluster/clerk_${side}.c)
            target_link_libraries(clerk-${side} PRIVATE test-clerk tellask::nats)
        endforeach()

        tellask_program(soak-caller soak/caller.c)
        target_link_libraries(soak-caller PRIVATE tellask::nats)
    endif()

    if(TARGET tellask::store)
        tellask_program(poisoned programs/poisoned.c)
        target_link_libraries(poisoned PRIVATE tellask::store)
        tellask_test(door-server durable/door_server.c)
        target_link_libraries(door-server PRIVATE tellask::store)
    endif()

    # For tests/ports.
    tellask_program(store-server compat/interop/server.c)
    tellask_program(store-client compat/interop/client.c)
    tellask_test(ledger ports/ledger.c)

    add_custom_command(OUTPUT certificates/own.pem DEPENDS certificates.sh
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/certificates.sh certificates)
    add_custom_target(test-certificates ALL DEPENDS certificates/own.pem)

    tellask_program(heap-api heap/scenarios.c)
    tellask_program(heap-preload heap/scenarios.c)
    target_compile_definitions(heap-preload PRIVATE ON_MALLOC)

    # The optimizer and _FORTIFY_SOURCE would remove or catch the faults that are meant for the heap.
    set_source_files_properties(heap/scenarios.c PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE")
endif()

if(TELLASK_TESTS AND NOT TELLASK_TESTS STREQUAL programs)
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
    add_library(test-support OBJECT distance.c proxy.c support.c)
    tellask_compile(test-support)
    target_include_directories(test-support PRIVATE ../src)
    target_link_libraries(test-support PUBLIC tellask::tellask PkgConfig::cmocka)

    # The condition of poll_until is changed by handlers, which clang does not see.
    target_compile_options(test-support INTERFACE $<$<C_COMPILER_ID:Clang>:-Wno-for-loop-analysis>)

    if(TARGET tellask::nats)
        add_library(test-rig OBJECT cluster/rig.c)
        tellask_compile(test-rig)
        target_include_directories(test-rig PRIVATE .)
        target_link_libraries(test-rig PRIVATE tellask::nats PkgConfig::cmocka)
    endif()

    if(TARGET tellask::store)
        add_library(test-vfs OBJECT store/vfs.c)
        tellask_compile(test-vfs)
        target_link_libraries(test-vfs PUBLIC tellask::store PkgConfig::tellask_store_needs)
    endif()

    add_library(test-stack-faults OBJECT fiber/faults.c)
    tellask_compile(test-stack-faults)
    target_include_directories(test-stack-faults PRIVATE . ../src)
    target_link_options(test-stack-faults INTERFACE
        LINKER:--wrap=tai_fiber_map,--wrap=tai_fiber_guard,--wrap=madvise)
    target_link_libraries(test-stack-faults PRIVATE tellask::tellask)

    file(GLOB_RECURSE tests CONFIGURE_DEPENDS *_test.c)
    if(NOT TARGET tellask::spore)
        list(FILTER tests EXCLUDE REGEX "/spore/[^/]*$")
    endif()
    if(NOT TARGET tellask::nats)
        list(FILTER tests EXCLUDE REGEX "/cluster/[^/]*$")
    endif()
    if(NOT TARGET tellask::store)
        list(FILTER tests EXCLUDE REGEX "/(durable|store)/[^/]*$")
    endif()
    if(NOT TELLASK_TLS OR NOT TELLASK_ZLIB)
        list(FILTER tests EXCLUDE REGEX "/(calls|edges|metrics|no_memory|resume)_test.c$")
    endif()
    if(TELLASK_STATIC)
        # It wraps the C library's getaddrinfo, which takes a dynamic linker.
        list(FILTER tests EXCLUDE REGEX "/lookup_test.c$")
    endif()
    if(TELLASK_SANITIZE STREQUAL thread)
        # These start no thread: they test the codecs, or run in the simulator.
        list(FILTER tests EXCLUDE REGEX
            "/(base|codec|compat|sim)/[^/]*$|/(await_admission|await_unwinding|broadcast|calls|durable_gate|durable_hosts|durable_kills|durable_messages|durable_once|durable_progress|durable_retries|durable_routes|durable_singleton|durable_state|identity|keyed_peers|keyed_pressure|keyed_waiting|library|no_memory|sandbox|stored_sessions)_test.c$")
    endif()
    foreach(source ${tests})
        get_filename_component(name ${source} NAME_WE)
        tellask_test(${name} ${source})
        target_link_libraries(${name} PRIVATE test-support test-shop m)
        if(source MATCHES "/spore/[^/]*$")
            target_link_libraries(${name} PRIVATE test-archive)
        endif()
        if(source MATCHES "/cluster/[^/]*$")
            target_link_libraries(${name} PRIVATE test-rig test-clerk tellask::nats)
            add_dependencies(${name} clerk-server)
        endif()
        if(source MATCHES "/(durable|store)/[^/]*$")
            target_link_libraries(${name} PRIVATE test-vfs)
        endif()
        if(name MATCHES "fiber|await")
            target_link_libraries(${name} PRIVATE test-stack-faults)
        endif()
        add_test(NAME ${name} COMMAND ${name})
        set_tests_properties(${name} PROPERTIES TIMEOUT 300)
    endforeach()

    if(TARGET tellask::nats AND TARGET tellask::store)
        tellask_program(teller-server cluster/teller_server.c)
        target_link_libraries(teller-server PRIVATE tellask::nats tellask::store)
        add_dependencies(failover_test teller-server)
        target_compile_definitions(failover_test PRIVATE HAS_TELLER)
    endif()

    # CI builds this target for each port, and runs the tests with this label. They are the core's
    # that are quick under emulation, and a few of spores.
    add_custom_target(port-tests DEPENDS tellask-cli hello store-server store-client ledger heap-api
        test-certificates)
    foreach(name actor alignment closing crossing groups supervision threads slots
            existing json json_typed msgpack references refusal typed utf8 stored heap fiber await owned keyed
            asks graphs context identity inherited loss schema ffi running views)
        if(TEST ${name}_test)
            add_dependencies(port-tests ${name}_test)
            set_tests_properties(${name}_test PROPERTIES LABELS port)
        endif()
    endforeach()

    # It counts the turns that fit in 200 ms, so it needs a core to itself.
    if(TEST sandbox_test)
        set_tests_properties(sandbox_test PROPERTIES RUN_SERIAL ON)
    endif()

    file(GLOB vector_runner CONFIGURE_DEPENDS rpc/vectors/*.c)
    target_sources(vectors_test PRIVATE ${vector_runner})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/vectors ${CMAKE_CURRENT_BINARY_DIR}/vectors SYMBOLIC)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/compat/stored ${CMAKE_CURRENT_BINARY_DIR}/stored SYMBOLIC)
endif()

if(TELLASK_FUZZ)
    file(GLOB targets CONFIGURE_DEPENDS fuzz/*.c)
    foreach(source ${targets})
        get_filename_component(name ${source} NAME_WE)
        tellask_test(fuzz-${name} ${source})
        target_link_libraries(fuzz-${name} PRIVATE test-shop)
        target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    endforeach()

    # The audit is the command's, not the library's. This is all of it that needs no network.
    file(GLOB audit_sources CONFIGURE_DEPENDS ../cli/audit/*.c)
    list(FILTER audit_sources EXCLUDE REGEX "/(command|cookies|gather|read)\\.c$")
    target_sources(fuzz-ids PRIVATE ${audit_sources} ../cli/output.c)
    target_link_libraries(fuzz-ids PRIVATE m)
    target_link_libraries(fuzz-spore PRIVATE test-archive)
    target_link_libraries(fuzz-nats PRIVATE tellask::nats)
    target_link_libraries(fuzz-export PRIVATE tellask::store)
    target_link_libraries(fuzz-site PRIVATE tellask::web)
endif()
