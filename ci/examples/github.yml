# Copy to .github/workflows/.
name: shaders
on: [push, pull_request]
permissions:
  contents: read

env:
  # FILL IN: the address of a shaderproof .deb, such as the one on a release's page.
  SHADERPROOF_DEB: ""
  SHADERPROOF_CACHE_DIR: /tmp/shaderproof-cache

jobs:
  shard:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v7
        with:
          lfs: true
          submodules: recursive
      - name: Install shaderproof, lavapipe and the validation layer
        run: |
          curl -fsSL -o "$RUNNER_TEMP/shaderproof.deb" "${SHADERPROOF_DEB:?fill it in at the top of this workflow}"
          sudo apt-get update
          sudo apt-get install -y "$RUNNER_TEMP/shaderproof.deb" mesa-vulkan-drivers
      - uses: actions/cache@v5
        with:
          path: ${{ env.SHADERPROOF_CACHE_DIR }}
          key: shaderproof-${{ matrix.shard }}-${{ github.sha }}
          restore-keys: shaderproof-${{ matrix.shard }}-
      # A shard may be empty (exit 4). The report job fails if all of them are.
      - run: shaderproof run --device llvmpipe --shard "$SHARD/4" --out "shards/$SHARD" || [ $? = 4 ]
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shards/

  report:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - name: Install shaderproof
        run: |
          curl -fsSL -o "$RUNNER_TEMP/shaderproof.deb" "${SHADERPROOF_DEB:?fill it in at the top of this workflow}"
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends "$RUNNER_TEMP/shaderproof.deb"
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - run: shaderproof report shards/* --out shaderproof-out --junit shaderproof-out/junit.xml
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shaderproof-out
          path: shaderproof-out/
