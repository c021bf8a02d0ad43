tellask_find_dependencies(store)
if(NOT TELLASK_STORE OR NOT tellask_store_usable)
    message(STATUS "Leaving out tellask-store, which needs SQLite 3.37")
    return()
endif()

file(GLOB store_sources CONFIGURE_DEPENDS *.c)
tellask_component(store SOURCES ${store_sources} LIBRARIES PkgConfig::tellask_store_needs)
