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

# The source suits any processor and C library.
set(on_host NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)
find_path(LLHTTP_SOURCE_DIR llhttp.c PATHS /usr/share/llhttp ${on_host})
find_path(LLHTTP_INCLUDE_DIR llhttp.h PATHS /usr/share/include/llhttp ${on_host})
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
