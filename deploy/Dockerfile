# From the root of the repository: docker build -f deploy/Dockerfile -t nodecast .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin nodecast

# The binary needs only the C library: the catalog is embedded, and the API server's CA comes with the pod.
FROM debian:bookworm-slim
COPY --from=build /src/target/release/nodecast /usr/local/bin/nodecast
USER 65532:65532
ENTRYPOINT ["nodecast"]
CMD ["serve", "--live"]
