# How our own code is compiled. None of this reaches a program that links tellask.

function(tellask_compile target)
    set_target_properties(${target} PROPERTIES
        C_STANDARD 11 C_EXTENSIONS OFF C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wvla -Wformat=2 -Wstrict-prototypes
        -Wmissing-prototypes
        -fstack-protector-strong -fstack-clash-protection -fno-semantic-interposition
        $<$<BOOL:${TELLASK_WERROR}>:-Werror>)
    if(NOT TELLASK_SANITIZE)
        target_compile_options(${target} PRIVATE
            $<$<NOT:$<CONFIG:Debug,>>:-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2>)
    endif()
    target_link_options(${target} PRIVATE LINKER:-z,relro,-z,now)
endfunction()

function(tellask_program target)
    add_executable(${target} ${ARGN})
    tellask_compile(${target})
    target_link_libraries(${target} PRIVATE tellask::tellask)
endfunction()

# The sanitizers' presets say -g1: a report needs only lines, and variables add a third to a build.
if(TELLASK_SANITIZE)
    add_compile_definitions(TELLASK_SANITIZED)
    add_compile_options(-fsanitize=${TELLASK_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${TELLASK_SANITIZE})
endif()
