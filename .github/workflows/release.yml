# Runs every test, then attaches to a release the site, the page as one file, and a wheel and a binary for each system, which it tries first.
name: Release

on:
  release:
    types: [published]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - run: rustup update stable && rustup default stable
      - run: RELEASE=true scripts/test

  page:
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
      - run: mv dist footpoint && zip -r footpoint-site.zip footpoint && cp footpoint/footpoint.html .
      - uses: actions/upload-artifact@v7
        with:
          name: asset-page
          path: footpoint.html
      - uses: actions/upload-artifact@v7
        with:
          name: asset-site
          path: footpoint-site.zip

  wheel:
    needs: page
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v8
        with:
          name: asset-page
          path: python/footpoint
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --out wheels
          manylinux: "2_28"
          rust-toolchain: stable
      - name: Try the wheel outside the checkout
        shell: bash
        run: |
          pip install wheels/*.whl
          cd "$RUNNER_TEMP"
          footpoint explain --data cancer --baseline contrast --rows 7 --out row.json
          python -c "
          import footpoint
          result = footpoint.explain(None, 'cancer', rows=7)
          assert (result.attributions == footpoint.load('row.json').attributions).all()
          footpoint.playground(None, 'cancer', 'page.html')
          "
      - uses: actions/upload-artifact@v7
        with:
          name: asset-wheel-${{ matrix.runner }}
          path: wheels

  binary:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.runner }}
    # A Linux binary needs a C library as new as the one that it was built with, so it is built with an old one.
    container: ${{ startsWith(matrix.runner, 'ubuntu') && 'almalinux:8' || '' }}
    defaults:
      run:
        shell: bash
    steps:
      - if: runner.os == 'Linux'
        run: dnf install --assumeyes gcc gcc-c++ tar gzip
      - uses: actions/checkout@v7
      - uses: dtolnay/rust-toolchain@stable
      - run: cargo install --locked --path . --root installed
      - run: installed/bin/footpoint report --data cancer --rows 0-19 --out report.html
      - run: |
          cp LICENSE-* installed/bin
          tar -czf "footpoint-$RUNNER_OS-$RUNNER_ARCH.tar.gz" -C installed/bin .
      - uses: actions/upload-artifact@v7
        with:
          name: asset-binary-${{ matrix.runner }}
          path: footpoint-*.tar.gz

  release:
    if: github.event_name == 'release'
    needs: [tests, wheel, binary]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: asset-*
          merge-multiple: true
      - run: gh release upload "$TAG" ./* --clobber
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TAG: ${{ github.event.release.tag_name }}
