# The context switch: two objects of Boost.Context's archive, make_fcontext and jump_fcontext. They
# are assembly and need neither C++ nor a particular C library, whereas the shared library would bring
# in libstdc++. Our library takes them under our own prefix, so they cannot collide with a user's Boost.

find_library(FCONTEXT_ARCHIVE libboost_context.a)

# Debian has no build for musl.
if(NOT FCONTEXT_ARCHIVE)
    find_file(FCONTEXT_ARCHIVE libboost_context.a PATHS /usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu
        NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
endif()
if(NOT FCONTEXT_ARCHIVE)
    message(FATAL_ERROR "tellask needs libboost_context.a for ${CMAKE_SYSTEM_PROCESSOR}, which is in "
        "Debian's libboost-context-dev; see scripts/setup")
endif()

set(folder ${PROJECT_BINARY_DIR}/fcontext)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${FCONTEXT_ARCHIVE})
file(REMOVE_RECURSE ${folder}/boost)
file(ARCHIVE_EXTRACT INPUT ${FCONTEXT_ARCHIVE} DESTINATION ${folder}/boost PATTERNS make_*.o jump_*.o)

set(fcontext_objects "")
foreach(name make jump)
    file(GLOB original ${folder}/boost/${name}_*.o)
    set(object ${folder}/${name}_fcontext.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${FCONTEXT_ARCHIVE} VERBATIM
        COMMAND ${CMAKE_OBJCOPY} --redefine-sym ${name}_fcontext=tai_${name}_fcontext ${original} ${object})
    list(APPEND fcontext_objects ${object})
endforeach()

# Both libraries use them, so a target of their own keeps the commands from running twice at once.
add_custom_target(tellask-fcontext DEPENDS ${fcontext_objects})
