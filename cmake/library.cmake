# Our libraries, each static and shared.

# The binary interface may change in any release, and this number is raised with it.
set(abi_version 2)

# The inner symbols that tellask-nats takes from the core have the release's version, so the loader
# refuses to mix releases.
set(symbol_versions ${PROJECT_BINARY_DIR}/symbols.map)
file(CONFIGURE OUTPUT ${symbol_versions} CONTENT "TELLASK_${abi_version} { global: ta_*; };
TELLASK_INNER_${PROJECT_VERSION} { global: tai_*; };\n")

# Makes the targets `library` and `library`-shared, which users know as tellask::`static` and `shared`.
function(tellask_library library static shared)
    cmake_parse_arguments(PARSE_ARGV 3 the "" "" "OBJECTS;LIBRARIES")
    add_library(${library} STATIC ${the_OBJECTS})
    add_library(${library}-shared SHARED ${the_OBJECTS})
    add_library(tellask::${static} ALIAS ${library})
    add_library(tellask::${shared} ALIAS ${library}-shared)
    set_target_properties(${library} PROPERTIES EXPORT_NAME ${static})
    set_target_properties(${library}-shared PROPERTIES EXPORT_NAME ${shared}
        VERSION ${abi_version}.${PROJECT_VERSION} SOVERSION ${abi_version}
        EXCLUDE_FROM_ALL $<OR:$<BOOL:${TELLASK_STATIC}>,$<NOT:$<BOOL:${PROJECT_IS_TOP_LEVEL}>>>)
    target_link_options(${library}-shared PRIVATE "LINKER:--version-script=${symbol_versions}")

    foreach(target ${library} ${library}-shared)
        tellask_compile(${target})
        target_link_libraries(${target} PRIVATE ${the_LIBRARIES})
        set_target_properties(${target} PROPERTIES
            OUTPUT_NAME ${library}
            ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
            LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    endforeach()
endfunction()

# An optional library, tellask-NAME: tellask::NAME and tellask::NAME-shared.
function(tellask_component name)
    cmake_parse_arguments(PARSE_ARGV 1 the "" "" "SOURCES;LIBRARIES")
    set(library tellask-${name})
    add_library(${library}-objects OBJECT ${the_SOURCES})
    tellask_compile(${library}-objects)
    target_include_directories(${library}-objects PRIVATE
        ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(${library}-objects PRIVATE ${the_LIBRARIES})
    tellask_library(${library} ${name} ${name}-shared
        OBJECTS $<TARGET_OBJECTS:${library}-objects> LIBRARIES ${the_LIBRARIES})

    # The shared core hides its helpers, which hold no state; so those come from the archive behind it.
    target_link_libraries(${library} PUBLIC tellask::tellask)
    target_link_libraries(${library}-shared PUBLIC tellask::shared PRIVATE tellask::tellask)
    target_link_options(${library}-shared PRIVATE LINKER:--exclude-libs,libtellask.a)
    set_target_properties(${library}-shared PROPERTIES INSTALL_RPATH $ORIGIN)
endfunction()
