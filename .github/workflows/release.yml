# Attaches the tarball and the .deb to the release of a tag such as v0.2.0.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write

jobs:
  release:
    # The packages run on any glibc that is no older than this one's.
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v7
      - run: ci/release dist
      - run: sudo ci/check-release dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
