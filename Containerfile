# The cloud demo: docker build -f Containerfile -t cloud . && docker run -p 8080:8080 cloud
# scripts/image writes the same image without a container engine.

# An edit of anything but these two scripts leaves this layer as it is.
FROM debian:12-slim AS dependencies
WORKDIR /source
COPY scripts/common.sh scripts/setup scripts/
RUN scripts/setup

FROM dependencies AS build
COPY . .
RUN cmake --preset static && cmake --build build/static --target cloud && \
    packaging/rootfs build/static/examples/cloud /rootfs

FROM scratch
COPY --from=build /rootfs /
USER 65532:65532
ENV SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt TELLASK_STORE=memory:
ENTRYPOINT ["/app"]
CMD ["http://0.0.0.0:8080/"]
EXPOSE 8080/tcp
