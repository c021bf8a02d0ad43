find_package(PkgConfig QUIET)
if(TELLASK_SPORE AND PKG_CONFIG_FOUND)
    pkg_search_module(lua QUIET IMPORTED_TARGET GLOBAL lua5.4 lua-5.4 lua54 lua>=5.4)
endif()
if(NOT TELLASK_SPORE OR NOT lua_FOUND)
    message(STATUS "Leaving out tellask-spore, which needs Lua 5.4")
    return()
endif()

file(GLOB spore_sources CONFIGURE_DEPENDS *.c)
tellask_component(spore SOURCES ${spore_sources} LIBRARIES PkgConfig::lua)

# Reading one field takes several calls into Lua.
target_compile_options(tellask-spore-objects PRIVATE -fno-plt)
