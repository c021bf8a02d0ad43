find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(ZLIB REQUIRED)
include(../cmake/llhttp.cmake)
include(../cmake/script.cmake)

set(rooms base heap io sim value codec actor rpc http net)
list(TRANSFORM rooms APPEND /*.c)
file(GLOB sources CONFIGURE_DEPENDS ${rooms} open.c simulate.c)

add_library(tellask-objects OBJECT ${sources} ${script_sources})
tellask_compile(tellask-objects)
target_include_directories(tellask-objects PRIVATE . ../include)
target_link_libraries(tellask-objects PRIVATE tellask-llhttp OpenSSL::SSL ZLIB::ZLIB)

# Pairing up neighbouring counters in vector registers makes each call wait on the one before.
target_compile_options(tellask-objects PRIVATE -fno-tree-slp-vectorize)

add_library(tellask STATIC $<TARGET_OBJECTS:tellask-objects> ${llhttp_objects})
add_library(tellask-shared SHARED $<TARGET_OBJECTS:tellask-objects> ${llhttp_objects})
add_library(tellask::tellask ALIAS tellask)
add_library(tellask::shared ALIAS tellask-shared)

# The heap leaves a function with each thread, to run when it ends.
target_link_options(tellask-shared PRIVATE LINKER:-z,nodelete)

foreach(library tellask tellask-shared)
    tellask_compile(${library})
    target_include_directories(${library} PUBLIC ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(${library} PUBLIC Threads::Threads
        PRIVATE OpenSSL::SSL ZLIB::ZLIB ${llhttp_libraries})
    set_target_properties(${library} PROPERTIES
        OUTPUT_NAME tellask
        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

# A sanitizer has a malloc of its own.
if(NOT TELLASK_SANITIZE)
    add_library(tellask-malloc SHARED heap/preload/malloc.c)
    tellask_compile(tellask-malloc)
    target_include_directories(tellask-malloc PRIVATE .)
    target_compile_options(tellask-malloc PRIVATE -fno-builtin)
    target_link_libraries(tellask-malloc PRIVATE tellask)
    target_link_options(tellask-malloc PRIVATE LINKER:-z,nodelete,-Bsymbolic-functions,--as-needed)
    set_target_properties(tellask-malloc PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

include(../cmake/component.cmake)
add_subdirectory(web)
add_subdirectory(spore)
add_subdirectory(cluster)
