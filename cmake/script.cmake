# The JavaScript client that listeners offer, plain and gzipped. It sets `script_sources`.
# esbuild reads the TypeScript itself, so this needs no Node.js.

find_program(TELLASK_ESBUILD esbuild)
set(js ${PROJECT_SOURCE_DIR}/js)
set(embed -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake)
set(script_sources script_plain.c script_zipped.c)

if(TELLASK_ESBUILD)
    file(GLOB_RECURSE typescript CONFIGURE_DEPENDS ${js}/src/*.ts)
    file(STRINGS ${js}/script.flags flags)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${js}/script.flags)
    add_custom_command(OUTPUT ${script_sources} DEPENDS ${typescript} ${js}/script.flags
        COMMAND ${TELLASK_ESBUILD} ${js}/src/index.ts ${flags} --outfile=tellask.js
        COMMAND gzip -9 --no-name --keep --force tellask.js
        COMMAND ${CMAKE_COMMAND} -DINPUT=tellask.js -DOUTPUT=script_plain.c
            -DNAME=tai_script_plain ${embed}
        COMMAND ${CMAKE_COMMAND} -DINPUT=tellask.js.gz -DOUTPUT=script_zipped.c
            -DNAME=tai_script_zipped ${embed})
else()
    message(WARNING "There is no esbuild, so listeners will not offer tellask.js")
    add_custom_command(OUTPUT ${script_sources}
        COMMAND ${CMAKE_COMMAND} -DOUTPUT=script_plain.c -DNAME=tai_script_plain ${embed}
        COMMAND ${CMAKE_COMMAND} -DOUTPUT=script_zipped.c -DNAME=tai_script_zipped ${embed})
endif()
