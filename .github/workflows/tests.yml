# All tests on Linux, and the base install's commands on the other systems that can publish.
name: Tests

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

env:
  NO_MKDOCS_2_WARNING: "1"

jobs:
  all:
    runs-on: ubuntu-latest
    container: python:3.12-bookworm # Debian, whose packages .ci/run installs
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
      - run: git config --global safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run

  publishing:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m pip install --constraint constraints.txt .
      - name: Make, build and verify a study folder
        working-directory: ${{ runner.temp }}
        run: |
          headstart init study
          cd study
          mkdocs build --strict
          headstart verify
