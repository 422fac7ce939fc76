# shellcheck shell=bash
# Sourced by the other scripts. Each `need_…` installs one thing if it is missing, and says so.
# Everything comes through cargo, rustup, npm, pip, conda-forge or the system's package manager, so a package mirror is enough.

TRUNK_VERSION=0.21.14
TOOLS="${FOOTPOINT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/footpoint}"
export PATH="$TOOLS/bin:$TOOLS/python/bin:$PATH"

say() { printf '==> %s\n' "$*" >&2; }
has() { command -v "$1" >/dev/null 2>&1; }

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# The arguments are the packages' names for apt, dnf, pacman and Homebrew.
# shellcheck disable=SC2086
install_packages() {
  say "Installing $1 with the system's package manager"
  if has apt-get; then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $1
  elif has dnf; then
    as_root dnf install -y $2
  elif has pacman; then
    as_root pacman -S --needed --noconfirm $3
  elif has brew; then
    brew install $4
  else
    say "No known package manager was found. Install $1, then run this again."
    exit 1
  fi
}

need_compilers() {
  has c++ || install_packages build-essential "gcc gcc-c++ make" base-devel gcc
}

need_wasm_target() {
  if [ ! -d "$(rustc --print target-libdir --target wasm32-unknown-unknown)" ]; then
    say "Installing Rust's wasm32 target"
    rustup target add wasm32-unknown-unknown
  fi
}

# conda-forge has it built, though not for every platform.
need_trunk() {
  [ "$(trunk --version 2>/dev/null)" != "trunk $TRUNK_VERSION" ] || return 0
  say "Installing Trunk $TRUNK_VERSION in $TOOLS (up to a few minutes, once)"
  if has micromamba && micromamba create --yes --quiet --prefix "$TOOLS/trunk" --channel conda-forge "trunk=$TRUNK_VERSION"; then
    mkdir -p "$TOOLS/bin"
    ln -sf ../trunk/bin/trunk "$TOOLS/bin/trunk"
  else
    cargo install trunk --version "$TRUNK_VERSION" --locked --debug --force --root "$TOOLS"
  fi
}

# The tool must have exactly the library's version.
need_wasm_bindgen() {
  local version
  version=$(sed -n '/^name = "wasm-bindgen"$/{n;s/.*"\(.*\)"/\1/p;}' Cargo.lock)
  if [ "$(wasm-bindgen --version 2>/dev/null)" != "wasm-bindgen $version" ]; then
    say "Installing wasm-bindgen $version in $TOOLS (a minute, once)"
    mkdir -p "$TOOLS/bindgen"
    cp scripts/bindgen/{Cargo.toml,main.rs} "$TOOLS/bindgen"
    cargo add --quiet --manifest-path "$TOOLS/bindgen/Cargo.toml" "wasm-bindgen-cli-support@=$version"
    BINDGEN_VERSION=$version cargo install --path "$TOOLS/bindgen" --debug --force --root "$TOOLS"
    ln -sf bindgen "$TOOLS/bin/wasm-bindgen"
  fi
}

# Also names the build after its sources, so that a page can tell a worker from another build.
need_site_tools() {
  need_compilers
  need_wasm_target
  need_trunk
  need_wasm_bindgen
  cargo fetch --locked
  FOOTPOINT_BUILD=$(find src Cargo.lock -type f | LC_ALL=C sort | xargs cat | cksum | cut -d' ' -f1)
  export FOOTPOINT_BUILD
  # Trunk takes NO_COLOR for a flag that must be "true" or "false".
  [ -z "${NO_COLOR:-}" ] || export NO_COLOR=true
}

need_rust_linters() {
  cargo fmt --version >/dev/null 2>&1 && cargo clippy --version >/dev/null 2>&1 && return
  say "Installing rustfmt and clippy"
  rustup component add rustfmt clippy
}

need_shellcheck() {
  has shellcheck || install_packages shellcheck ShellCheck shellcheck shellcheck
}

# Sets CHROMIUM, unless the caller has.
need_chromium() {
  find_chromium || { install_packages chromium chromium chromium chromium && find_chromium; }
}

find_chromium() {
  CHROMIUM="${CHROMIUM:-$(command -v chromium chromium-browser google-chrome | head -n 1 || true)}"
  export CHROMIUM
  [ -n "$CHROMIUM" ]
}

# Sets FIREFOX, unless the caller has.
need_firefox() {
  find_firefox || { install_packages firefox-esr firefox firefox firefox && find_firefox; }
}

find_firefox() {
  FIREFOX="${FIREFOX:-$(command -v firefox firefox-esr | head -n 1 || true)}"
  export FIREFOX
  [ -n "$FIREFOX" ]
}

need_node_packages() {
  has npm || install_packages "nodejs npm" "nodejs npm" "nodejs npm" node
  if ! cmp -s package-lock.json node_modules/.installed-lock.json; then
    say "Installing the browser tests' packages with npm"
    npm ci --no-audit --no-fund
    cp package-lock.json node_modules/.installed-lock.json
  fi
}

# A Python environment of this name in $TOOLS, with the packages that a file lists.
need_venv() {
  python3 -c 'import venv, ensurepip' 2>/dev/null || install_packages "python3 python3-venv" python3 python python
  if ! cmp -s "$2" "$TOOLS/$1/requirements.txt"; then
    say "Installing the Python packages of $2 in $TOOLS/$1"
    python3 -m venv --clear "$TOOLS/$1"
    "$TOOLS/$1/bin/pip" install --quiet --requirement "$2"
    cp "$2" "$TOOLS/$1/requirements.txt"
  fi
}

# What the Python package's tests need, in $TOOLS/wheel-tests. On Linux, pip's PyTorch brings 5 GB of CUDA and
# conda-forge's brings none.
need_wheel_tests() {
  local list=tests/python/requirements.txt place="$TOOLS/wheel-tests"
  cmp -s "$list" "$place/requirements.txt" && return
  rm -rf "$place"
  if has micromamba && say "Installing PyTorch for the CPU in $place" &&
    micromamba create --yes --quiet --prefix "$place" --channel conda-forge python=3.11 pip pytorch-cpu; then
    "$place/bin/python" -m pip install --quiet --requirement "$list"
    cp "$list" "$place/requirements.txt"
  else
    need_venv wheel-tests "$list"
  fi
}

# Builds the wheel with the cargo profile $2, installs it in the target folder with the Python $1, and sets PYTHONPATH.
install_wheel() {
  local place
  place="$(built "wheel-$2")"
  rm -rf "$place"
  maturin build --quiet --profile "$2" --out "$place"
  "$1" -m pip install --quiet --no-deps --target "$place/installed" "$place"/*.whl
  export PYTHONPATH="$place/installed"
}

has_gpu() {
  nvidia-smi --list-gpus 2>/dev/null | grep -q '^GPU'
}

is_at_most() {
  [ "$(printf '%s\n' "$1" "$2" | sort --version-sort | head -n 1)" = "$1" ]
}

# The latest toolkit whose kernels the driver can compile, unless FOOTPOINT_CUDA names one.
cuda_for_this_machine() {
  local most card version
  [ -z "${FOOTPOINT_CUDA:-}" ] || { echo "$FOOTPOINT_CUDA" && return; }
  most=$(cuda_of_driver)
  # CUDA 13 has dropped the cards before Turing, such as the V100.
  card=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -m 1 '^[0-9]' || true)
  for version in 13.0 12.9 12.8 12.6 12.5 12.4 12.3 12.2 12.1 12.0; do
    if is_at_most "$version" "${most:-13.0}" && { [ "$version" != 13.0 ] || is_at_most 7.5 "${card:-7.5}"; }; then
      echo "$version" && return
    fi
  done
  say "The driver supports only CUDA $most, and footpoint needs 12.0 or later. Update the driver."
  return 1
}

# Nothing, if there is no driver.
cuda_of_driver() {
  { nvidia-smi 2>/dev/null || true; } | sed -n 's/.*CUDA[A-Z ]* Version: *\([0-9]*\.[0-9]*\).*/\1/p'
}

need_cuda() {
  local toolkit version driver stubs
  if has nvcc; then
    version=$(nvcc --version | sed -n 's/.*release \([0-9]*\.[0-9]*\).*/\1/p') driver=$(cuda_of_driver)
    if ! is_at_most "$version" "${driver:-$version}"; then
      say "nvcc is of CUDA $version, whose kernels this driver cannot run: it supports only $driver."
      say "Load a toolkit of $driver or earlier, or take nvcc off the PATH to have one installed."
      exit 1
    fi
  else
    version=$(cuda_for_this_machine)
    toolkit="$TOOLS/cuda-$version"
    if [ ! -x "$toolkit/bin/nvcc" ]; then
      say "Installing the CUDA toolkit $version in $toolkit"
      micromamba create --yes --quiet --prefix "$toolkit" --channel conda-forge "cuda-version=$version" \
        "cuda-nvcc=$version" cuda-cudart-dev cuda-nvrtc-dev libcublas-dev libcurand-dev cuda-driver-dev
    fi
    CUDA_ROOT=$(echo "$toolkit"/targets/*-linux)
    export CUDA_ROOT CUDA_PATH="$CUDA_ROOT" NVCC="$toolkit/bin/nvcc" PATH="$PATH:$toolkit/bin"
    export LIBRARY_PATH="$CUDA_ROOT/lib:$CUDA_ROOT/lib/stubs${LIBRARY_PATH:+:$LIBRARY_PATH}"
    export LD_LIBRARY_PATH="$CUDA_ROOT/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
  fi
  has_gpu && return
  # The binary links the driver, whose stub must stand in for it under its full name.
  export CUDA_COMPUTE_CAP="${CUDA_COMPUTE_CAP:-90}"
  stubs="$TOOLS/cuda-stubs"
  mkdir -p "$stubs"
  ln -sf "$(find -L "${CUDA_ROOT:-$(dirname "$(command -v nvcc)")/..}" -path '*/stubs/libcuda.so' | head -n 1)" "$stubs/libcuda.so.1"
  export LD_LIBRARY_PATH="$stubs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
}

# The full path of a file in cargo's target folder.
built() {
  echo "$(cd "${CARGO_TARGET_DIR:-target}" && pwd)/$1"
}
