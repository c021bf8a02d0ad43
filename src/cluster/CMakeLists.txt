if(NOT TELLASK_NATS OR NOT TELLASK_TLS)
    message(STATUS "Leaving out tellask-nats, which needs OpenSSL")
    return()
endif()

file(GLOB cluster_sources CONFIGURE_DEPENDS *.c)
tellask_component(nats SOURCES ${cluster_sources} LIBRARIES OpenSSL::Crypto)

# A program that only changes its URL names nothing in this library, and the linker would drop it.
target_link_options(tellask-nats INTERFACE LINKER:-u,ta_raw_nats)
target_link_options(tellask-nats-shared INTERFACE LINKER:--no-as-needed)
