tellask_program(hello hello.c)
tellask_program(playground-client playground_client.c)
tellask_program(jobs jobs/main.c jobs/queue.c jobs/worker.c)

if(TARGET tellask::spore)
    tellask_program(playground playground.c)
    tellask_program(census census/main.c census/shard.c)
    target_link_libraries(playground PRIVATE tellask::spore)
    target_link_libraries(census PRIVATE tellask::spore)
endif()

if(TARGET tellask::store)
    tellask_program(bank bank.c)
    target_link_libraries(bank PRIVATE tellask::store)
endif()

foreach(example hello playground playground-client bank)
    if(TARGET tellask::nats AND TARGET ${example})
        target_link_libraries(${example} PRIVATE tellask::nats)
    endif()
endforeach()

# A program whose pages, from NAME/web and shared, are packed and linked into its main.c.
function(tellask_demo name)
    tellask_program(${name} ${name}/main.c)
    tellask_pack(${name} ${name}.pack FOLDERS ${name}/web shared OPTIONS --csp)
    target_sources(${name} PRIVATE demo.c ${ARGN})
    target_link_libraries(${name} PRIVATE tellask::web)

    # Where --develop finds the pages. A static program is meant for a machine that lacks them.
    if(NOT TELLASK_STATIC)
        target_compile_definitions(${name} PRIVATE EXAMPLES_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
    endif()
    if(TARGET tellask::nats)
        target_link_libraries(${name} PRIVATE tellask::nats)
        target_compile_definitions(${name} PRIVATE HAS_NATS)
    endif()
endfunction()

if(TARGET tellask::web AND TELLASK_ESBUILD)
    tellask_demo(events events/recording.c)

    if(TARGET tellask::store)
        tellask_demo(auction auction/catalog.c auction/house.c auction/lot.c auction/wallet.c)
        target_link_libraries(auction PRIVATE tellask::store)
    endif()

    if(TELLASK_STATIC)
        set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
    endif()
    find_package(PkgConfig QUIET)
    pkg_check_modules(utf8proc QUIET IMPORTED_TARGET libutf8proc)
    if(utf8proc_FOUND AND TARGET tellask::store)
        tellask_demo(cloud cloud/board.c cloud/cloud.c cloud/presence.c cloud/sharing.c
            cloud/store.c cloud/tally.c cloud/text.c)
        target_link_libraries(cloud PRIVATE tellask::store PkgConfig::utf8proc)
    else()
        message(STATUS
            "The cloud demo is left out, because it needs the store and utf8proc (libutf8proc-dev)")
    endif()
endif()
