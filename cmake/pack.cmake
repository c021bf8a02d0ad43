# tellask_pack(TARGET FILE FOLDERS DIR... [OPTIONS WORD...])
#
# Runs `tellask pack` on the folders whenever a file in them changes, so that the sources which the
# target has by now can say TA_EMBED(name, "FILE"). OPTIONS go to the command, as --csp does.

cmake_policy(VERSION 3.21)

function(tellask_pack target file)
    cmake_parse_arguments(PARSE_ARGV 2 the "" "" "FOLDERS;OPTIONS")
    if(NOT the_FOLDERS OR the_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "usage: tellask_pack(TARGET FILE FOLDERS DIR... [OPTIONS WORD...])")
    endif()
    if(NOT TARGET tellask::web)
        message(FATAL_ERROR "tellask_pack needs tellask-web, which needs gumbo and brotli")
    endif()
    find_program(TELLASK_ESBUILD esbuild REQUIRED)

    set(folders "")
    set(files "")
    foreach(folder IN LISTS the_FOLDERS)
        cmake_path(ABSOLUTE_PATH folder)
        file(GLOB_RECURSE found CONFIGURE_DEPENDS ${folder}/*)
        list(APPEND folders ${folder})
        list(APPEND files ${found})
    endforeach()

    # This changes when a file is removed, which no time stamp shows.
    set(pack ${CMAKE_CURRENT_BINARY_DIR}/${file})
    file(CONFIGURE OUTPUT ${pack}.files CONTENT "@files@\n" @ONLY)
    add_custom_command(OUTPUT ${pack} DEPENDS tellask::cli ${files} ${pack}.files
        COMMAND ${CMAKE_COMMAND} -E env TELLASK_ESBUILD=${TELLASK_ESBUILD}
            ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:tellask::cli> pack ${folders} ${the_OPTIONS} -o ${pack}
        VERBATIM)

    get_target_property(sources ${target} SOURCES)
    set_property(SOURCE ${sources} APPEND PROPERTY OBJECT_DEPENDS ${pack})
    target_compile_options(${target} PRIVATE "-Wa,-I${CMAKE_CURRENT_BINARY_DIR}")
endfunction()
