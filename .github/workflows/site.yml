# Publishes the page to GitHub Pages.
name: Site

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: rustup update stable && rustup default stable
      - uses: actions/cache@v6
        with:
          path: |
            ~/.cache/footpoint
            ~/.cargo/registry
            target
          key: site-${{ hashFiles('Cargo.lock', 'scripts/tools.sh') }}
      - run: scripts/build-site
      - uses: actions/upload-pages-artifact@v5
        with:
          path: dist

  pages:
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
