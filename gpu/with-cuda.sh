#!/bin/sh
# Runs a command with a CUDA toolkit set up for go build -tags cuda.
#
#   gpu/with-cuda.sh [--standin] COMMAND...
#
# The toolkit is $CUDA_HOME, $CUDA_PATH, /usr/local/cuda or /opt/cuda. Without one,
# or with CONDA_CUDA=12.9 or the like, micromamba installs one in the user's cache.
# --standin puts the tests' stand-in in the place of the driver.
set -eu
gpu=$(cd "$(dirname "$0")" && pwd)

fail() {
	echo "$*" >&2
	exit 1
}

from_conda() {
	toolkit=${XDG_CACHE_HOME:-$HOME/.cache}/worldtick/cuda-$1
	[ -x "$toolkit/bin/ptxas" ] && return
	command -v micromamba >/dev/null ||
		fail "No CUDA toolkit found. Install CUDA 12 or 13.0 and set CUDA_HOME to its folder, or install micromamba and run this again."
	platform=linux-64
	[ "$(uname -m)" = aarch64 ] && platform=linux-aarch64
	echo "Installing CUDA $1 from conda-forge in $toolkit" >&2
	micromamba create --quiet --yes --prefix "$toolkit" --channel conda-forge "cuda-version=$1" \
		"cuda-driver-dev_$platform" "cuda-cudart-dev_$platform" "cuda-crt-dev_$platform" cuda-nvrtc-dev cuda-nvcc-tools >&2
}

toolkit=${CUDA_HOME:-${CUDA_PATH:-}}
for usual in /usr/local/cuda /opt/cuda; do
	[ -z "$toolkit" ] && [ -f "$usual/include/cuda.h" ] && toolkit=$usual
done
if [ -n "${CONDA_CUDA:-}" ] || [ -z "$toolkit" ]; then
	from_conda "${CONDA_CUDA:-13.0}"
fi

include=
for target in "$toolkit"/targets/*-linux "$toolkit"; do
	if [ -z "$include" ] && [ -f "$target/include/cuda.h" ] && [ -f "$target/include/nvrtc.h" ]; then
		include=$target/include
		lib=$target/lib
		[ -d "$target/lib64" ] && lib=$target/lib64
	fi
done
[ -n "$include" ] || fail "$toolkit has no include/cuda.h and include/nvrtc.h. Set CUDA_HOME to a CUDA 12 or 13.0 toolkit."

export CGO_ENABLED=1
export CGO_CFLAGS="${CGO_CFLAGS:--O2 -g} -Wno-deprecated-declarations '-I$gpu/include' '-I$include'"
# CGO_LDFLAGS would be stored in package net, and all that imports it would be compiled again.
export LIBRARY_PATH="$lib/stubs${LIBRARY_PATH:+:$LIBRARY_PATH}"
export LD_RUN_PATH="$lib"
export LD_LIBRARY_PATH="$lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export PATH="$PATH:$toolkit/bin"

if [ "${1:-}" = --standin ]; then
	shift
	out=build/standin-$(sed -n 's/^#define CUDA_VERSION //p' "$include/cuda.h")
	make --silent --no-print-directory -C "$gpu/.." -f gpu/internal/standin/Makefile OUT="$out" CUDA_INCLUDE="$include" >&2
	export LD_LIBRARY_PATH="$gpu/../$out:$LD_LIBRARY_PATH" CUDA_STANDIN=1
fi
exec "$@"
