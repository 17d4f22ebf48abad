name: Release checks

on:
  schedule:
    - cron: "0 3 * * 1"
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    container: python:3.15-bookworm
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        check: [baseline, memory, threads, wheel]
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/release ${{ matrix.check }}
