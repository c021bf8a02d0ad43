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

file(GLOB originals ${folder}/boost/*.o)

# Joins and renames the objects. The other arguments are options for the linker.
function(tellask_join_fcontext object)
    execute_process(COMMAND ${CMAKE_LINKER} -r ${ARGN} ${originals} -o ${folder}/joined.o
        RESULT_VARIABLE failed ERROR_VARIABLE message)
    if(failed)
        message(FATAL_ERROR "Cannot take the context switch from ${FCONTEXT_ARCHIVE}: ${message}")
    endif()
    execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_OBJCOPY} ${folder}/joined.o
        --redefine-sym make_fcontext=tai_make_fcontext --redefine-sym jump_fcontext=tai_jump_fcontext)
    file(COPY_FILE ${folder}/joined.o ${object} ONLY_IF_DIFFERENT)
endfunction()

# Debian's objects claim no control-flow protection, and what links them loses its own claim.
# - On arm64 they are fit for BTI, since they are called directly and leave by `ret`.
# - They are not fit for a shadow stack. A static program links them only if it awaits, and then gets
#   none. The shared library keeps its claim, for programs that do not await; src/fiber refuses to
#   run the objects on a shadow stack.
if(originals MATCHES "/jump_arm64_")
    set(static_claims -z force-bti)
    set(shared_claims -z force-bti)
elseif(originals MATCHES "/jump_x86_64_")
    set(shared_claims -z shstk)
endif()
set(fcontext_static_object ${folder}/fcontext.o)
set(fcontext_shared_object ${folder}/fcontext_shared.o)
tellask_join_fcontext(${fcontext_static_object} ${static_claims})
tellask_join_fcontext(${fcontext_shared_object} ${shared_claims})
