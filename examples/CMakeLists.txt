tellask_program(hello hello.c)
tellask_program(playground-client playground_client.c)
tellask_program(jobs jobs/main.c jobs/queue.c jobs/worker.c)

if(TARGET tellask::spore)
    tellask_program(playground playground.c)
    tellask_program(census census/main.c census/shard.c)
    target_link_libraries(playground PRIVATE tellask::spore)
    target_link_libraries(census PRIVATE tellask::spore)
endif()

foreach(example hello playground playground-client)
    if(TARGET tellask::nats AND TARGET ${example})
        target_link_libraries(${example} PRIVATE tellask::nats)
    endif()
endforeach()

# A program whose pages, from NAME/web and shared, are packed and linked into its main.c.
function(tellask_demo name)
    set(folders ${CMAKE_CURRENT_SOURCE_DIR}/${name}/web ${CMAKE_CURRENT_SOURCE_DIR}/shared)
    set(pack ${CMAKE_CURRENT_BINARY_DIR}/${name}.pack)
    file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${name}/web/* shared/*)
    add_custom_command(OUTPUT ${pack} DEPENDS tellask-cli ${pages}
        COMMAND ${CMAKE_COMMAND} -E env TELLASK_ESBUILD=${TELLASK_ESBUILD}
            $<TARGET_FILE:tellask-cli> pack ${folders} --csp -o ${pack}
        VERBATIM)

    tellask_program(${name} demo.c ${name}/main.c ${ARGN})
    target_link_libraries(${name} PRIVATE tellask::web)
    target_compile_definitions(${name} PRIVATE EXAMPLES_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
    if(TARGET tellask::nats)
        target_link_libraries(${name} PRIVATE tellask::nats)
        target_compile_definitions(${name} PRIVATE HAS_NATS)
    endif()
    set_source_files_properties(${name}/main.c PROPERTIES
        OBJECT_DEPENDS ${pack} COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_BINARY_DIR})
endfunction()

if(TARGET tellask::web AND TELLASK_ESBUILD)
    tellask_demo(cloud cloud/board.c cloud/cloud.c cloud/sharing.c cloud/tally.c cloud/text.c)
    tellask_demo(events events/recording.c)
endif()
