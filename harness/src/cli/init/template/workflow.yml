name: shaderproof
on: [push, pull_request]
permissions:
  contents: read

env:
  # FILL IN: the address of a shaderproof .deb, such as the one on a release's page.
  SHADERPROOF_DEB: ""
  SHADERPROOF_CACHE_DIR: /tmp/shaderproof-cache

jobs:
  scenes:
    runs-on: ubuntu-24.04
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
          key: shaderproof-${{ github.sha }}
          restore-keys: shaderproof-
      - run: shaderproof run --device llvmpipe --out shaderproof-out
      - uses: actions/upload-artifact@v7
        if: ${{ failure() }}
        with:
          name: shaderproof-out
          path: shaderproof-out/
