#!/usr/bin/env bash
# Checks worldtick's CUDA back end and its Python worker on this machine's GPU.
#
#   ./run.sh [MORE_VECTORS.jsonl...]
#
# It needs only NVIDIA's driver. Without NVRTC it takes the code in kernels/. Without
# compute-sanitizer, or PyTorch in $WORLDTICK_PYTHON, the summary lists what was not run.
# Each stage's output is kept in $OUT, by default ./results.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
out=${OUT:-results}
python=${WORLDTICK_PYTHON:-python3}
toolkit=${CUDA_HOME:-/usr/local/cuda}
mkdir -p "$out" || exit 2
export PATH="$PATH:$toolkit/bin"

# NVRTC may come from a toolkit, or from the packages that PyTorch installs. PyTorch
# itself must not get this path, on which it would mix two sets of libraries.
from_pytorch=$("$python" -c 'import glob, sys
print(*(folder for path in sys.path for folder in glob.glob(path + "/nvidia/*/lib")), sep=":")' 2>/dev/null)
with_nvrtc() { LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$toolkit/lib64${from_pytorch:+:$from_pytorch}" "$@"; }
tests=("$here/gpu.test" -test.timeout 5m)

summary=
status=0
record() { summary+=$(printf '\n%-12s %s' "$1" "$2"); }

stage() { # NAME COMMAND...
	local name=$1 result=passed began=$SECONDS
	shift
	printf '\n== %s\n' "$name"
	"$@" 2>&1 | tee "$out/$name.txt" || { result=FAILED; status=1; }
	record "$name" "$result in $((SECONDS - began)) s"
}

sanitize() { # TOOL OPTION...
	# The suite asks for too much memory on purpose, which is an API error.
	stage "$1" with_nvrtc compute-sanitizer --error-exitcode 1 --report-api-errors no --tool "$@" \
		"${tests[@]}" -test.run TestSuite -rapid.checks 15
}

meets_targets() {
	awk 'BEGIN { target["x-faster"] = 5; target["of-copy-bandwidth"] = 0.7 }
	{
		for (i = 2; i <= NF; i++) if ($i in target) {
			met = $(i - 1) >= target[$i]
			print $1, $(i - 1), $i, (met ? "meets" : "MISSES"), "the target of", target[$i]
			found++
			missed += !met
		}
	}
	END { exit !found || missed }' "$out/benchmarks.txt"
}

# PyTorch cannot use the stand-in, so a rehearsal has CPU tensors and gloo.
device=cuda
[ -z "${CUDA_STANDIN:-}" ] || device=cpu

worker_tests() ( # FLAG...
	interpreter=$("$python" -c 'import sys; print(sys.executable)') && cd "$here" &&
		CI=true WORLDTICK_PYTHON=$interpreter WORLDTICK_TEST_DEVICE=$device ./process.test -test.v -test.timeout 5m "$@"
)

has_pytorch() {
	"$python" -c 'import os, sys, torch; sys.exit(not (os.getenv("CUDA_STANDIN") or torch.cuda.is_available()))' 2>/dev/null
}

command -v nvidia-smi >/dev/null && stage machine nvidia-smi
stage conform with_nvrtc "$here/worldtick-sim" conform --backend cuda "$here"/vectors/*.jsonl "$@"
stage suite with_nvrtc "${tests[@]}" -test.skip TestReferenceVectors
stage benchmarks with_nvrtc "${tests[@]}" -test.run '^$' -test.bench . -test.benchtime 10x
if has_pytorch; then
	stage pytorch "$python" "$here/pytorch.py" "$out/benchmarks.txt"
	stage worker worker_tests -test.run 'TestADevicesI420|TestFramesCross|TestAFaultInTheFramesCopy' -test.bench Readback
	stage cache "$python" "$here/cache.py" "$device"
	stage nccl-1 worker_tests -test.run TestOneRankHasAProcessGroup
	if [ "$device" = cpu ] || "$python" -c 'import sys, torch; sys.exit(torch.cuda.device_count() < 2)'; then
		stage nccl-2 worker_tests -test.run TestAnOrphanedCollectiveEndsTheWorker
	else
		record nccl-2 "NOT RUN: it needs two GPUs"
	fi
else
	for name in pytorch worker cache nccl; do record "$name" "NOT RUN: $python has no PyTorch for CUDA"; done
fi
if [ -n "${CUDA_STANDIN:-}" ]; then
	record targets "NOT RUN: the stand-in's timings mean nothing"
	record sanitizer "NOT RUN: it needs a real GPU"
else
	stage targets meets_targets
	if command -v compute-sanitizer >/dev/null; then
		sanitize memcheck --leak-check full
		for tool in racecheck synccheck initcheck; do sanitize "$tool"; done
	else
		record sanitizer "NOT RUN: compute-sanitizer, from the CUDA toolkit, is not on PATH"
	fi
fi

printf '\n== summary%s\n' "$summary" | tee "$out/summary.txt"
exit "$status"
