package docs

import (
	"os"
	"regexp"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

// Nothing here runs CUDA. It keeps an edit from undoing what CUDA is known to need.
func TestTheRecipesSuitCUDA(t *testing.T) {
	tree := os.DirFS(needs.Root())
	for _, c := range []struct {
		file, pattern string
		wanted        bool
		why           string
	}{
		{"deploy/worldtick.service", `(?m)^(DynamicUser|NoNewPrivileges|PrivateDevices|CapabilityBoundingSet)=`, false, "nvidia-modprobe is setuid, and makes device files"},
		{"deploy/worldtick.service", `TORCHINDUCTOR_CACHE_DIR=/var/cache/.* TRITON_CACHE_DIR=/var/cache/`, true, "compiled kernels must outlive a stop"},
		{"deploy/kubernetes.yaml", `mountPath: /dev/shm`, true, "NCCL needs more than 64 MB there"},
		{"guides/containers.md", `docker run .*--shm-size`, true, "NCCL needs more than 64 MB of /dev/shm"},
	} {
		if found := regexp.MustCompile(c.pattern).MatchString(read(t, tree, "docs/"+c.file)); found != c.wanted {
			t.Errorf("docs/%s has %s: %v; %s", c.file, c.pattern, found, c.why)
		}
	}
}
