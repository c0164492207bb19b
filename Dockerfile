# Builds for the builder's own platform (amd64 or arm64), or for another under emulation.
FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# The webhook calls no registry, so `usher images` is left out. FEATURES=images puts it in.
ARG FEATURES=""
RUN cargo rustc --profile dist --locked --no-default-features --features "$FEATURES" --bin usher -- -C target-feature=+crt-static \
 && cp target/dist/usher /usher

FROM scratch
COPY --from=build /usher /usher
COPY LICENSE /LICENSE
LABEL org.opencontainers.image.title=usher org.opencontainers.image.licenses=Apache-2.0
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/usher"]
