# shaderproof with lavapipe and the validation layer, and the reference scenes in /suite.
# From the repository's root: docker build -f ci/Dockerfile -t shaderproof .

FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN ci/setup && cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends libvulkan1 mesa-vulkan-drivers vulkan-validationlayers libegl1 libgl1-mesa-dri \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/target/release/shaderproof /source/target/release/shaderproof-layer /usr/local/bin/
RUN shaderproof doctor --device llvmpipe
COPY scenes /suite/scenes
COPY golden-images /suite/golden-images
WORKDIR /suite
CMD ["shaderproof", "run", "--device", "llvmpipe"]
