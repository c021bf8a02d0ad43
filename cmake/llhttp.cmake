# llhttp: its library, or else its C source, which is how Debian 12 ships it. That is compiled in
# under our own prefix, so that it cannot collide with a copy of the user's.

add_library(tellask-llhttp INTERFACE)
find_library(LLHTTP_LIBRARY llhttp)
if(LLHTTP_LIBRARY)
    find_path(LLHTTP_INCLUDE_DIR llhttp.h REQUIRED)
    target_include_directories(tellask-llhttp SYSTEM INTERFACE ${LLHTTP_INCLUDE_DIR})

    # By name, so that a static link takes its archive.
    cmake_path(GET LLHTTP_LIBRARY PARENT_PATH folder)
    set(llhttp_libraries -L${folder} -lllhttp)
    return()
endif()

set(on_host NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
find_path(LLHTTP_SOURCE_DIR llhttp.c PATHS /usr/share/llhttp ${on_host})

# Debian 13 has neither for musl. Its archive for glibc uses only standard C, so our library takes
# those objects. The header is copied, because glibc's own headers are beside it.
if(NOT LLHTTP_SOURCE_DIR)
    find_file(LLHTTP_ARCHIVE libllhttp.a PATHS /usr/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu ${on_host})
    if(NOT LLHTTP_ARCHIVE)
        message(FATAL_ERROR "tellask needs llhttp for ${CMAKE_SYSTEM_PROCESSOR}; see scripts/setup")
    endif()
    set(folder ${PROJECT_BINARY_DIR}/llhttp)
    file(ARCHIVE_EXTRACT INPUT ${LLHTTP_ARCHIVE} DESTINATION ${folder} PATTERNS *.o)
    file(GLOB llhttp_objects ${folder}/*.o)
    file(COPY /usr/include/llhttp.h DESTINATION ${folder})
    target_include_directories(tellask-llhttp SYSTEM INTERFACE ${folder})
    return()
endif()

find_path(LLHTTP_INCLUDE_DIR llhttp.h PATHS /usr/share/include/llhttp ${on_host} REQUIRED)
target_include_directories(tellask-llhttp SYSTEM INTERFACE ${LLHTTP_INCLUDE_DIR})
set(llhttp_sources llhttp.c api.c http.c)
list(TRANSFORM llhttp_sources PREPEND ${LLHTTP_SOURCE_DIR}/)
foreach(source ${llhttp_sources})
    file(READ ${source} text)
    string(REGEX MATCHALL "llhttp_[a-z0-9_]+\\(" found "${text}")
    list(APPEND functions ${found})
endforeach()
list(REMOVE_DUPLICATES functions)
list(TRANSFORM functions REPLACE "(.*)\\(" "#define \\1 tai_\\1\n")
string(JOIN "" renames ${functions})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/llhttp_names.h CONTENT "${renames}")
target_compile_options(tellask-llhttp INTERFACE "-include${PROJECT_BINARY_DIR}/llhttp_names.h")

add_library(tellask-llhttp-objects OBJECT ${llhttp_sources})
target_link_libraries(tellask-llhttp-objects PRIVATE tellask-llhttp)
target_compile_definitions(tellask-llhttp-objects PRIVATE LLHTTP_STRICT_MODE=1)
tellask_harden(tellask-llhttp-objects)
set(llhttp_objects $<TARGET_OBJECTS:tellask-llhttp-objects>)
