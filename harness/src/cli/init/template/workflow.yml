# Set the repository variable SHADERPROOF_IMAGE to an image built from shaderproof's
# ci/Dockerfile, which holds the command, lavapipe and the validation layer.
name: shaderproof
on: [push, pull_request]
permissions:
  contents: read

jobs:
  scenes:
    runs-on: ubuntu-latest
    container: ${{ vars.SHADERPROOF_IMAGE }}
    steps:
      - uses: actions/checkout@v4
      - run: shaderproof run --device llvmpipe --out shaderproof-out
      - uses: actions/upload-artifact@v4
        if: ${{ failure() }}
        with:
          name: shaderproof-out
          path: shaderproof-out/
