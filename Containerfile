FROM debian:bookworm-slim AS build
COPY scripts/install-deps /src/scripts/
RUN /src/scripts/install-deps build
COPY . /src
RUN make -C /src -j"$(nproc)" image-root

# The program, its libraries and the certificates that it trusts. There is no shell.
FROM scratch
LABEL org.opencontainers.image.title="cgtide" \
      org.opencontainers.image.description="CPU and memory of every container, between samples too" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /src/build/image-root/ /
# Where `kubectl debug node` and the chart mount the host's files.
ENV PATH=/usr/bin CGTIDE_HOST_ROOT=/host
ENTRYPOINT ["cgtide"]
CMD ["watch"]
