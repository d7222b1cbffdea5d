# Verifies and builds the site on every push, and publishes the default branch.
# Switch it on once, under Settings > Pages > Source: GitHub Actions.
name: Pages

on: [push, pull_request, workflow_dispatch]

permissions:
  contents: read

env:
  # What pip installs. Never the bare name, which on the public index is another project's.
  HEADSTART: "."
  NO_MKDOCS_2_WARNING: "1"

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          lfs: true # a results file above 100 MB is kept in Git LFS
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install
        run: python -m pip install "$HEADSTART"
      - name: Verify the results and the sources
        run: headstart verify
      - name: Build
        run: mkdocs build
      - name: Verify the built site
        run: headstart verify --build build
      - uses: actions/upload-pages-artifact@v5
        with:
          path: build

  deploy:
    if: github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency: pages
    permissions:
      id-token: write
      pages: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
