add_executable(heap-workloads workloads.c)
target_link_libraries(heap-workloads PRIVATE pthread)
add_library(heap-layer MODULE layer.c)
set_target_properties(heap-layer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_compile_definitions(heap-layer PRIVATE _GNU_SOURCE)

add_custom_target(bench-heap DEPENDS heap-workloads heap-layer tellask-malloc rpc-tellask)
