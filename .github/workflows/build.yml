name: build

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  CMAKE_GENERATOR: Ninja
  HF_HUB_DISABLE_TELEMETRY: "1"
  MACOSX_DEPLOYMENT_TARGET: "14.0"
  # Set this repository variable to PyTorch's index of CPU-only wheels, which releases should use.
  PIP_EXTRA_INDEX_URL: ${{ vars.TORCH_CPU_INDEX }}
  PYTHONUTF8: "1"

defaults:
  run:
    shell: bash

jobs:
  platform:
    name: ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x86_64, runner: ubuntu-22.04 }
          - { platform: linux-aarch64, runner: ubuntu-22.04-arm }
          - { platform: windows-x86_64, runner: windows-2022 }
          - { platform: macos-aarch64, runner: macos-14 }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          # The last one is the default.
          java-version: |
            25
            17
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y g++-12 libgtest-dev libstb-dev maven ninja-build
          printf 'CC=gcc-12\nCXX=g++-12\n' >> "$GITHUB_ENV"
      - if: runner.os == 'Windows'
        uses: ilammy/msvc-dev-cmd@v1
      - if: runner.os == 'Windows'
        name: Choose MSVC, and let the C++ tests find libtorch's DLLs
        run: |
          printf 'CC=cl\nCXX=cl\n' >> "$GITHUB_ENV"
          cygpath --windows "$PWD/build/venv/Lib/site-packages/torch/lib" >> "$GITHUB_PATH"
      - run: cmake --workflow --preset test
      - run: cmake --workflow --preset package
      - if: runner.os == 'Linux'
        run: cmake --workflow --preset packaging-tests
      - if: matrix.platform == 'linux-x86_64'
        run: cmake --workflow --preset lint
      - name: Collect the platform's files
        run: |
          mkdir build/upload
          cp build/dist/*.whl build/libtorch-jars/*.jar build/release/java/torchlink-*.jar build/upload
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: build/upload
          compression-level: 0

  repository:
    name: Maven repository for all platforms
    needs: platform
    runs-on: ubuntu-22.04
    timeout-minutes: 60
    env:
      CC: gcc-12
      CXX: g++-12
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
      - uses: actions/download-artifact@v4
        with:
          path: build/platforms
          merge-multiple: true
      - run: |
          sudo apt-get update
          sudo apt-get install -y g++-12 libgtest-dev maven ninja-build
          cmake --preset release "-DTORCHLINK_OTHER_JARS=$PWD/build/platforms" \
            "-DTORCHLINK_HOMEPAGE=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          cmake --build --preset release --target maven-repository
      - uses: actions/upload-artifact@v4
        with:
          name: maven
          path: build/dist/maven
          compression-level: 0
