tellask_find_dependencies(core)
if(NOT tellask_core_usable)
    message(FATAL_ERROR "tellask needs the development files of OpenSSL 3 and zlib; see scripts/setup. "
        "-DTELLASK_TLS=OFF and -DTELLASK_ZLIB=OFF build without them.")
endif()
if(TELLASK_TLS AND NOT TELLASK_HTTP)
    message(FATAL_ERROR "TLS is accepted by the HTTP server, so TELLASK_HTTP=OFF needs TELLASK_TLS=OFF")
endif()
include(../cmake/fcontext.cmake)
include(../cmake/library.cmake)
include(../cmake/llhttp.cmake)
include(../cmake/script.cmake)

set(folders base heap fiber io sim value codec loop actor buffers session rpc http transport
    client server plugin observe lifecycle binding durable stored_sessions)
list(TRANSFORM folders APPEND /*.c)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folders})
list(FILTER sources EXCLUDE REGEX /heap/preload/)
list(APPEND sources open.c simulate.c)

set(optional_libraries "")
if(TELLASK_TLS)
    list(FILTER sources EXCLUDE REGEX "/tls_absent\\.c$")
    list(APPEND optional_libraries OpenSSL::SSL)
else()
    list(FILTER sources EXCLUDE REGEX "/tls_(context|load|pipe)\\.c$")
endif()
if(TELLASK_ZLIB)
    list(FILTER sources EXCLUDE REGEX "/zip_absent\\.c$")
    list(APPEND optional_libraries ZLIB::ZLIB)
else()
    list(FILTER sources EXCLUDE REGEX "/zip\\.c$")
endif()

add_library(tellask-objects OBJECT ${sources} ${script_sources})
tellask_compile(tellask-objects)
target_include_directories(tellask-objects PRIVATE . ../include)
target_link_libraries(tellask-objects PRIVATE tellask-llhttp ${optional_libraries})

# See TA_RESULT_. Only routes use a declared interface.
target_compile_definitions(tellask-objects PRIVATE TA_CORE_)
set_source_files_properties(server/http/route.c PROPERTIES COMPILE_OPTIONS -UTA_CORE_)

# Pairing up neighbouring counters in vector registers makes each call wait on the one before.
target_compile_options(tellask-objects PRIVATE -fno-tree-slp-vectorize)

# An operation of a plan ends by calling the next, which should be a jump in every kind of build.
set_source_files_properties(codec/msgpack/plan_read.c codec/msgpack/plan_write.c value/copy_plan.c
    PROPERTIES COMPILE_OPTIONS -foptimize-sibling-calls)

tellask_library(tellask tellask shared
    OBJECTS $<TARGET_OBJECTS:tellask-objects> ${llhttp_objects}
    LIBRARIES ${optional_libraries} ${llhttp_libraries})
target_sources(tellask PRIVATE ${fcontext_static_object})
target_sources(tellask-shared PRIVATE ${fcontext_shared_object})
foreach(library tellask tellask-shared)
    target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
    target_link_libraries(${library} PUBLIC Threads::Threads)
endforeach()
if(TELLASK_STATIC)
    tellask_static_option(static)
    target_link_options(tellask INTERFACE $<BUILD_INTERFACE:${static}>)
    set_target_properties(tellask PROPERTIES INTERFACE_POSITION_INDEPENDENT_CODE ON)
endif()

# The heap leaves a function with each thread, to run when it ends.
target_link_options(tellask-shared PRIVATE LINKER:-z,nodelete)

# A sanitizer has a malloc of its own.
if(NOT TELLASK_SANITIZE AND NOT TELLASK_STATIC)
    add_library(tellask-malloc SHARED heap/preload/malloc.c)
    tellask_compile(tellask-malloc)
    target_include_directories(tellask-malloc PRIVATE .)
    target_compile_options(tellask-malloc PRIVATE -fno-builtin)
    target_link_libraries(tellask-malloc PRIVATE tellask)
    target_link_options(tellask-malloc PRIVATE LINKER:-z,nodelete,-Bsymbolic-functions,--as-needed)
    set_target_properties(tellask-malloc PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

add_subdirectory(web)
add_subdirectory(spore)
add_subdirectory(cluster)
add_subdirectory(store)
