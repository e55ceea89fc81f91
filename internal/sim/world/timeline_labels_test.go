package world_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/internal/sim/world"
)

func TestTheTimelineLabelsLinkChangesAndReloads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "timeline.html")
	run(t, `
duration: 3s
fidelity: core
clients: {player: {script: [{at: 0s, do: connect}, {at: 1s, do: link, delay: 77ms}, {at: 2s, do: reload}]}}`, world.Files{HTML: path})
	labels := fmt.Sprint(readPage(t, path).Clients[0].Lanes["Client"])
	for _, want := range []string{"77ms", "reload"} {
		if !strings.Contains(labels, want) {
			t.Errorf("no label has %q in %s", want, labels)
		}
	}
}
