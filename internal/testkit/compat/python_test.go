package compat

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

const oldPython = "core/models/process/python"

var framesWritten = regexp.MustCompile(`\d+ frames of \d+x\d+`)

// Each of the release's examples runs on today's server with the package that the
// server carries, and with the release's package, as in an environment not yet upgraded.
func TestPythonExamples(t *testing.T) {
	python := needs.Python(t, "numpy", "torch", "safetensors", "PIL")
	folder := t.TempDir()
	var picture bytes.Buffer
	check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
	check(t, os.WriteFile(filepath.Join(folder, "first.png"), picture.Bytes(), 0o600))

	torchrun := []string{"-m", "torch.distributed.run", "--nproc-per-node", "2", "--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"}
	for name, example := range map[string]struct {
		inputs   string
		launcher []string
	}{
		"pattern": {}, "waves": {}, "tiny": {}, "text_to_video": {},
		"image_to_video": {inputs: "image: first.png"}, "ranks": {launcher: torchrun},
	} {
		for which, path := range map[string]string{"today's package": "", "the release's package": released(t, oldPython)} {
			t.Run(name+" with "+which, func(t *testing.T) {
				t.Parallel()
				file, err := os.CreateTemp(folder, "*.yaml")
				check(t, err)
				_, err = file.WriteString("duration: 1s\ninputs: {" + example.inputs + "}\nscript: [{at: 0s, do: tap, key: d}]\n")
				check(t, errors.Join(err, file.Close()))
				call := []string{"render", "--inputs", file.Name(), "--out", file.Name() + ".mp4", "--", "env"}
				if path != "" {
					call = append(call, "PYTHONPATH="+path)
				}
				call = append(append(append(call, python), example.launcher...), released(t, oldPython+"/examples/"+name+".py"))
				if printed := today(t).run(t, "worldtick", call...); !framesWritten.MatchString(printed) {
					t.Errorf("render printed %q", printed)
				}
			})
		}
	}
}

func TestPythonPackageServesAPlayer(t *testing.T) {
	t.Parallel()
	server := today(t).serve(t, "--", "env", "PYTHONPATH="+released(t, oldPython),
		needs.Python(t, "numpy"), released(t, oldPython+"/examples/pattern.py"), "--width", "160", "--height", "96", "--frames", "3")
	player := connect(t, server)
	check(t, player.Send(goodMessages[1]))
	awaitMessage(t, player, "reflects")
	awaitFrames(t, player, 8)
}
