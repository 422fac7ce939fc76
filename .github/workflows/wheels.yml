# Builds the Python package for Linux, macOS and Windows, tries each wheel, and attaches them to a release.
name: Wheels

on:
  release:
    types: [published]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  page:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup default stable
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/footpoint
            ~/.cargo/registry
            target
          key: site-${{ hashFiles('Cargo.lock', 'scripts/tools.sh') }}
      - run: scripts/build-site
      - uses: actions/upload-artifact@v4
        with:
          name: page
          path: dist/footpoint.html

  wheel:
    needs: page
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v4
        with:
          name: page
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
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: wheels

  release:
    if: github.event_name == 'release'
    needs: wheel
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: wheel-*
          merge-multiple: true
      - run: gh release upload "$TAG" ./*.whl --clobber
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TAG: ${{ github.event.release.tag_name }}
