cmake_minimum_required(VERSION 3.21)
project(@NAME@ LANGUAGES C)

set(CMAKE_C_STANDARD 11)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

set(TELLASK_SOURCE "" CACHE PATH "tellask's source, to build it here instead of finding it installed")
if(TELLASK_SOURCE)
    add_subdirectory(${TELLASK_SOURCE} tellask)
else()
    find_package(tellask 1 REQUIRED COMPONENTS web store)
endif()
add_compile_options(-Wall -Wextra -fstack-protector-strong)

add_library(guestbook OBJECT guestbook.c)
target_link_libraries(guestbook PUBLIC tellask::store)

add_executable(server main.c)
tellask_pack(server pages.pack FOLDERS web OPTIONS --csp)
target_compile_definitions(server PRIVATE WEB_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/web") # for --develop
target_link_libraries(server PRIVATE guestbook tellask::web)

enable_testing()
add_executable(guestbook-test test.c)
target_link_libraries(guestbook-test PRIVATE guestbook)
add_test(NAME guestbook COMMAND guestbook-test)
