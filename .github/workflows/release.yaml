# Pushing the tag vX.Y.Z publishes the image and the chart to the repository owner's GitHub
# registry, and the binaries and manifests as a GitHub release.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  names:
    runs-on: ubuntu-24.04
    outputs:
      registry: ${{ steps.names.outputs.registry }}
      version: ${{ steps.names.outputs.version }}
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the chart's version, which CI holds to the crate's
        id: names
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -Fx "version: $version" manifests/chart/Chart.yaml
          echo "version=$version" >>"$GITHUB_OUTPUT"
          echo "registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >>"$GITHUB_OUTPUT"

  linux:
    needs: [ci, names]
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      ARCH: ${{ matrix.arch }}
      IMAGE: ${{ needs.names.outputs.registry }}/usher:${{ needs.names.outputs.version }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
      - name: Build and try the image
        run: |
          docker build --tag "$IMAGE" --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --name usher --read-only "$IMAGE" --version
          docker cp usher:/usher webhook
      - name: Build the command line, which also has usher images
        run: |
          docker build --build-arg FEATURES=images --output cli .
          cp cli/usher usher
          ./usher images --help
          tar -czf "usher-linux-$ARCH.tar.gz" usher LICENSE
      - name: Push it
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker push "$IMAGE"
      - uses: actions/upload-artifact@v6
        with:
          name: linux-${{ matrix.arch }}
          path: usher-*.tar.gz
      - uses: actions/upload-artifact@v6
        if: matrix.arch == 'amd64'
        with:
          name: webhook
          path: webhook

  node:
    needs: linux
    runs-on: ubuntu-24.04
    # debootstrap and buildah mount file systems, and QEMU uses the runner's KVM.
    container:
      image: docker.io/library/rust:1.95-bookworm
      options: --privileged
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v3
      - uses: actions/download-artifact@v7
        with:
          name: webhook
      - name: Try the image's binary on a real node
        run: |
          apt-get update -qq
          apt-get install -qq --no-install-recommends buildah debootstrap jq qemu-system-x86
          USHER_BINARY=webhook tests/node/run

  macos:
    needs: [ci, names]
    strategy:
      matrix:
        include:
          - {arch: amd64, target: x86_64-apple-darwin}
          - {arch: arm64, target: aarch64-apple-darwin}
    runs-on: macos-15
    env:
      ARCH: ${{ matrix.arch }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - run: |
          rustup toolchain install 1.95 --profile minimal --target "$TARGET"
          cargo +1.95 build --profile dist --locked --target "$TARGET"
          cp "target/$TARGET/dist/usher" usher
          tar -czf "usher-darwin-$ARCH.tar.gz" usher LICENSE
      - uses: actions/upload-artifact@v6
        with:
          name: darwin-${{ matrix.arch }}
          path: usher-*.tar.gz

  publish:
    needs: [names, linux, node, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      REGISTRY: ${{ needs.names.outputs.registry }}
      VERSION: ${{ needs.names.outputs.version }}
    steps:
      - uses: actions/checkout@v5
      - uses: azure/setup-helm@v5
      - uses: actions/download-artifact@v7
        with:
          pattern: "{linux,darwin}-*"
          path: dist
          merge-multiple: true
      - name: Join the two images under one tag
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          image=$REGISTRY/usher:$VERSION
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      - name: Point the chart and the manifests at it
        run: |
          sed -i "s|^  repository: .*|  repository: $REGISTRY/usher|" manifests/chart/values.yaml
          sed "s|image: \"usher:|image: \"$REGISTRY/usher:|" manifests/install.yaml >dist/install.yaml
          grep -F "$REGISTRY/usher" manifests/chart/values.yaml
          grep -F "$REGISTRY/usher:$VERSION" dist/install.yaml
          cp manifests/crds.yaml dist/
          helm package manifests/chart --destination dist
      - name: Publish
        working-directory: dist
        run: |
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm push "usher-$VERSION.tgz" "oci://$REGISTRY/charts"
          sha256sum -- * >../SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- * ../SHA256SUMS
