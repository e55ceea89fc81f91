# The CUDA back end. gpu/with-cuda.sh finds a toolkit, or installs one.

VECTORS ?= internal/tools/conform/testdata/examples.jsonl $(addprefix internal/testkit/reference/vectors/,kvcache.jsonl media.jsonl)
CUDA_PACKAGES := ./gpu/... ./cmd/...
GPU_CHECK := build/gpu-check
GPU_CHECK_LIMIT := 60000000
# The bundle has machine code for these compute capabilities, in case there is no NVRTC.
GPU_CHECK_CARDS ?= 80 90
# The bundle leaves this machine, so it must not look for this machine's toolkit.
PORTABLE_GO := gpu/with-cuda.sh env -u LD_RUN_PATH go

.PHONY: cuda cuda-test cuda-lint cuda-conform gpu-check gpu-check-standin

cuda: toolchain ## Build both binaries with the CUDA back end, in bin/cuda/
	gpu/with-cuda.sh go build -tags cuda -ldflags '$(LDFLAGS)' -o bin/cuda/ ./cmd/...

cuda-test: cuda-lint cuda-conform ## Lint the CUDA back end, and test it on a stand-in driver with no GPU
	gpu/with-cuda.sh --standin go test -tags cuda -count=1 ./gpu/...
	gpu/with-cuda.sh --standin go test -tags cuda -count=1 -run CUDA ./cmd/worldtick

# With --build-tags the linter would not use what it has cached from make lint.
cuda-lint: toolchain
	gpu/with-cuda.sh go vet -tags cuda $(CUDA_PACKAGES)
	@if [ "$$CI" = true ] || command -v golangci-lint >/dev/null; then \
		GOFLAGS="$$(go env GOFLAGS) -tags=cuda" gpu/with-cuda.sh golangci-lint run $(CUDA_PACKAGES); \
	else echo "golangci-lint skipped: it is not on PATH"; fi

cuda-conform: cuda ## Run VECTORS="FILE..." through conform --backend cuda on the stand-in
	gpu/with-cuda.sh --standin bin/cuda/worldtick-sim conform --backend cuda $(VECTORS)

gpu-check: toolchain ## Pack build/gpu-check.tar.gz, which checks a real GPU and needs no Go
	rm -rf $(GPU_CHECK) && mkdir -p $(GPU_CHECK)/vectors $(GPU_CHECK)/kernels
	$(PORTABLE_GO) build -tags cuda -ldflags '-s -w $(LDFLAGS)' -o $(GPU_CHECK)/ ./cmd/worldtick-sim
	$(PORTABLE_GO) test -c -tags cuda -ldflags '-s -w' -o $(GPU_CHECK)/ ./gpu
	gpu/with-cuda.sh go run -tags cuda ./gpu/internal/precompile $(GPU_CHECK)/kernels $(GPU_CHECK_CARDS)
	$(PORTABLE_GO) test -c -ldflags '-s -w' -o $(GPU_CHECK)/ ./core/models/process
	cp -r gpu/check/run.sh gpu/check/*.py core/models/process/testdata python/worldtick LICENSE $(GPU_CHECK)
	cp $(VECTORS) $(GPU_CHECK)/vectors
	tar -czf $(GPU_CHECK).tar.gz -C build gpu-check
	@size=$$(du -sb $(GPU_CHECK) | cut -f1); \
	echo "wrote $(GPU_CHECK).tar.gz, $$((size / 1000000)) MB unpacked; on the GPU machine run gpu-check/run.sh"; \
	[ "$$size" -lt $(GPU_CHECK_LIMIT) ] || { echo "that is over the limit of $(GPU_CHECK_LIMIT) bytes" >&2; exit 1; }

gpu-check-standin: gpu-check ## Rehearse that bundle on the stand-in
	OUT=build/gpu-check-results gpu/with-cuda.sh --standin $(GPU_CHECK)/run.sh
