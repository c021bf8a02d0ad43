# Finds the libraries that a part of tellask needs: core, web, spore or store. It sets
# tellask_PART_usable.
# The build and the installed package both use this, and both heed TELLASK_STATIC. tellask_has_tls and
# tellask_has_zlib say what the core is built with.

cmake_policy(VERSION 3.21)

# What has been found is cached, as an archive or as a shared library.
if(DEFINED TELLASK_WAS_STATIC AND
   ((TELLASK_STATIC AND NOT TELLASK_WAS_STATIC) OR (TELLASK_WAS_STATIC AND NOT TELLASK_STATIC)))
    message(FATAL_ERROR "TELLASK_STATIC cannot change in a build folder; use a new folder")
endif()
set(TELLASK_WAS_STATIC "${TELLASK_STATIC}" CACHE INTERNAL "")

function(tellask_find_dependencies part)
    if(TELLASK_STATIC)
        set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
        set(OPENSSL_USE_STATIC_LIBS ON)
    endif()
    find_package(PkgConfig QUIET)
    set(usable FALSE)

    if(part STREQUAL "core")
        find_package(Threads QUIET)
        set(usable ${Threads_FOUND})
        if(tellask_has_tls)
            find_package(OpenSSL 3 QUIET)
        endif()
        if(tellask_has_zlib)
            find_package(ZLIB QUIET)
        endif()
        if((tellask_has_tls AND NOT OpenSSL_FOUND) OR (tellask_has_zlib AND NOT ZLIB_FOUND))
            set(usable FALSE)
        endif()
    elseif(PKG_CONFIG_FOUND)
        if(part STREQUAL "web")
            pkg_check_modules(tellask_web_needs QUIET IMPORTED_TARGET GLOBAL
                gumbo libbrotlienc libbrotlicommon)
        elseif(part STREQUAL "store")
            pkg_check_modules(tellask_store_needs QUIET IMPORTED_TARGET GLOBAL sqlite3>=3.37)
        else()
            pkg_search_module(tellask_spore_needs QUIET IMPORTED_TARGET GLOBAL
                lua5.4 lua-5.4 lua54 lua>=5.4)
        endif()
        if(tellask_${part}_needs_FOUND)
            set(usable TRUE)
            # The archives of brotli, Lua and SQLite need it.
            target_link_libraries(PkgConfig::tellask_${part}_needs INTERFACE m)
        endif()
    endif()
    set(tellask_${part}_usable ${usable} PARENT_SCOPE)
endfunction()

# Sets `result` to the link option for a static program. That is -static-pie, which keeps address
# randomization, unless the toolchain refuses it (32-bit ARM) or ignores it (Debian 12's musl-gcc).
function(tellask_static_option result)
    if(NOT TELLASK_STATIC_OPTION)
        set(probe ${CMAKE_BINARY_DIR}/CMakeFiles/tellask-static)
        file(WRITE ${probe}.c "int main(void) { return 0; }\n")
        try_compile(links ${probe}.dir ${probe}.c
            COMPILE_DEFINITIONS -fPIE LINK_OPTIONS -static-pie COPY_FILE ${probe})
        set(option -static)
        if(links)
            file(STRINGS ${probe} loader LIMIT_INPUT 4096 REGEX "^/.*/ld-")
            if(NOT loader)
                set(option -static-pie)
            endif()
        endif()
        unset(links CACHE)
        set(TELLASK_STATIC_OPTION ${option} CACHE INTERNAL "")
    endif()
    set(${result} "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${TELLASK_STATIC_OPTION}>" PARENT_SCOPE)
endfunction()
