.PHONY: compat

# The oldest release whose promises hold.
RELEASE := f6ee150
RELEASE_TREE := $(CACHE)/release-$(RELEASE)
APIDIFF := $(CACHE)/apidiff/apidiff

compat: toolchain $(RELEASE_TREE)/api ## Check that what worked with the release still works; CHECKS=Flags picks tests
	WORLDTICK_RELEASE='$(RELEASE_TREE)' WORLDTICK_APIDIFF='$(APIDIFF)' go test -count=1 -run '$(CHECKS)' ./internal/testkit/compat

$(RELEASE_TREE)/bin/worldtick:
	@git cat-file -e '$(RELEASE)^{commit}' || { echo "this needs the commit $(RELEASE); in a shallow clone, run 'git fetch --unshallow'" >&2; exit 1; }
	rm -rf $(RELEASE_TREE) && mkdir -p $(RELEASE_TREE)
	git archive $(RELEASE) | tar -xf - -C $(RELEASE_TREE)
	cd $(RELEASE_TREE) && go build -buildvcs=false -o bin/ ./cmd/...

$(RELEASE_TREE)/api: $(RELEASE_TREE)/bin/worldtick $(APIDIFF)
	cd $(RELEASE_TREE) && $(APIDIFF) -m -w api github.com/worldtick/worldtick 2>api.log || { cat api.log; exit 1; }

$(APIDIFF):
	GOBIN=$(@D) go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
