#!/usr/bin/env bash
# Checks worldtick's CUDA back end on this machine's GPU. It needs no Go.
#
#   ./run.sh [MORE_VECTORS.jsonl...]
#
# It needs NVIDIA's driver, a Python with PyTorch (name it in WORLDTICK_PYTHON) and
# compute-sanitizer. Each stage's output is kept in $OUT, by default ./results.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
out=${OUT:-results}
python=${WORLDTICK_PYTHON:-python3}
toolkit=${CUDA_HOME:-/usr/local/cuda}
mkdir -p "$out" || exit 2

# NVRTC may come from a toolkit, or from the packages that PyTorch installs.
from_pytorch=$("$python" -c 'import glob, sys
print(*(folder for path in sys.path for folder in glob.glob(path + "/nvidia/*/lib")), sep=":")' 2>/dev/null)
export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$toolkit/lib64${from_pytorch:+:$from_pytorch}"
export PATH="$PATH:$toolkit/bin"

summary=
status=0
stage() { # NAME COMMAND...
	local name=$1 result=passed
	shift
	printf '\n== %s\n' "$name"
	"$@" 2>&1 | tee "$out/$name.txt" || { result=FAILED; status=1; }
	summary+=$(printf '\n%-12s %s' "$name" "$result")
}

sanitize() {
	command -v compute-sanitizer >/dev/null || { echo "compute-sanitizer is not on PATH; it comes with the CUDA toolkit"; return 1; }
	# The suite asks for too much memory on purpose, which is an API error.
	compute-sanitizer --tool "$1" --error-exitcode 1 --report-api-errors no "${@:2}" \
		"$here/gpu.test" -test.run 'TestSuite' -rapid.checks 15
}

stage suite "$here/gpu.test" -test.skip TestReferenceVectors
stage conform "$here/worldtick-sim" conform --backend cuda "$here"/vectors/*.jsonl "$@"
if [ -n "${CUDA_STANDIN:-}" ]; then
	summary+=$'\ncompute-sanitizer was not run, and the timings mean nothing: this is the stand-in, not a GPU'
else
	stage memcheck sanitize memcheck --leak-check full
	for tool in racecheck synccheck initcheck; do stage "$tool" sanitize "$tool"; done
fi
stage benchmarks "$here/gpu.test" -test.run '^$' -test.bench . -test.benchtime 10x
stage pytorch "$python" "$here/pytorch.py" "$out/benchmarks.txt"

printf '\n== summary%s\n' "$summary" | tee "$out/summary.txt"
exit "$status"
