# An optional library, tellask-NAME, static and shared: tellask::NAME and tellask::NAME-shared.
function(tellask_component name)
    cmake_parse_arguments(PARSE_ARGV 1 the "" "" "SOURCES;LIBRARIES")
    set(library tellask-${name})
    add_library(${library}-objects OBJECT ${the_SOURCES})
    tellask_compile(${library}-objects)
    target_include_directories(${library}-objects PRIVATE
        ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(${library}-objects PRIVATE ${the_LIBRARIES})

    add_library(${library} STATIC $<TARGET_OBJECTS:${library}-objects>)
    add_library(${library}-shared SHARED $<TARGET_OBJECTS:${library}-objects>)
    add_library(tellask::${name} ALIAS ${library})
    add_library(tellask::${name}-shared ALIAS ${library}-shared)

    # The shared core hides its helpers, which hold no state; so those come from the archive behind it.
    target_link_libraries(${library} PUBLIC tellask::tellask)
    target_link_libraries(${library}-shared PUBLIC tellask::shared PRIVATE tellask::tellask)
    target_link_options(${library}-shared PRIVATE LINKER:--exclude-libs,libtellask.a)

    foreach(target ${library} ${library}-shared)
        tellask_compile(${target})
        target_link_libraries(${target} PRIVATE ${the_LIBRARIES})
        set_target_properties(${target} PROPERTIES
            OUTPUT_NAME ${library}
            ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
            LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    endforeach()
endfunction()
