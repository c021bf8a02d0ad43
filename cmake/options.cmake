# How our own code is compiled. None of this reaches a program that links tellask.

include(CheckCCompilerFlag)
include(CheckLinkerFlag)
include(CheckPIESupported)
if(NOT TELLASK_STATIC)
    check_pie_supported()
endif()

set(hardening -fstack-protector-strong -fstack-clash-protection)

# musl never turns control-flow protection on.
if(NOT CMAKE_C_COMPILER MATCHES "musl-gcc$")
    set(control_flow -fcf-protection=full -mbranch-protection=standard)
endif()
foreach(flag ${control_flow})
    string(MAKE_C_IDENTIFIER TELLASK_HAS${flag} has)
    check_c_compiler_flag("${flag} -Werror" ${has})
    if(${has})
        list(APPEND hardening ${flag})
    endif()
endforeach()
if(NOT TELLASK_SANITIZE)
    set(level 3)
    if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_C_COMPILER_VERSION VERSION_LESS 12)
        set(level 2)
    endif()
    list(APPEND hardening "$<$<NOT:$<CONFIG:Debug,>>:SHELL:-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=${level}>")
endif()

function(tellask_harden target)
    set_target_properties(${target} PROPERTIES
        C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
    target_compile_options(${target} PRIVATE ${hardening})
    target_link_options(${target} PRIVATE LINKER:-z,relro,-z,now,-z,noexecstack)
endfunction()

function(tellask_compile target)
    tellask_harden(${target})
    set_target_properties(${target} PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE _FILE_OFFSET_BITS=64 _TIME_BITS=64)
    foreach(feature TLS ZLIB HTTP)
        if(NOT TELLASK_${feature})
            target_compile_definitions(${target} PRIVATE HAS_${feature}=0)
        endif()
    endforeach()
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wvla -Wformat=2 -Wstrict-prototypes
        -Wmissing-prototypes -fno-semantic-interposition
        $<$<BOOL:${TELLASK_WERROR}>:-Werror>)

    # In C, an enum is the usual way to name a number.
    target_compile_options(${target} PRIVATE $<$<C_COMPILER_ID:Clang>:-Wno-enum-float-conversion>)
endfunction()

function(tellask_program target)
    add_executable(${target} ${ARGN})
    tellask_compile(${target})
    target_link_libraries(${target} PRIVATE tellask::tellask)
endfunction()

# Adds a C file to `list` that defines the bytes of `file` as `name`; see embed.cmake.
function(tellask_embed list name file)
    cmake_path(ABSOLUTE_PATH file)
    add_custom_command(OUTPUT ${name}.c DEPENDS ${file} VERBATIM
        COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DOUTPUT=${name}.c -DNAME=${name}
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
    set(${list} ${${list}} ${CMAKE_CURRENT_BINARY_DIR}/${name}.c PARENT_SCOPE)
endfunction()

# The sanitizers' presets say -g1: a report needs only lines, and variables add a third to a build.
if(TELLASK_SANITIZE)
    add_compile_definitions(TELLASK_SANITIZED)
    add_compile_options(-fsanitize=${TELLASK_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${TELLASK_SANITIZE})

    # lld links their many programs in less than half the time.
    check_linker_flag(C -fuse-ld=lld TELLASK_HAS_LLD)
    if(TELLASK_HAS_LLD)
        add_link_options($<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-fuse-ld=lld>)
    endif()
endif()
