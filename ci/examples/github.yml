# Copy to .github/workflows/. Set the repository variable SHADERPROOF_IMAGE to an image
# built from shaderproof's ci/Dockerfile.
name: shaders
on: [push, pull_request]
permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    container: ${{ vars.SHADERPROOF_IMAGE }}
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
      # A shard may be empty (exit 4). The report job fails if all of them are.
      - run: shaderproof run --device llvmpipe --shard "$SHARD/4" --out "shards/$SHARD" || [ $? = 4 ]
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shards/

  report:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    container: ${{ vars.SHADERPROOF_IMAGE }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
          merge-multiple: true
      - run: shaderproof report shards/* --out shaderproof-out --junit shaderproof-out/junit.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shaderproof-out
          path: shaderproof-out/
