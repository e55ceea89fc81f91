package backend_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/internal/models/backend"
)

func TestChoose(t *testing.T) {
	cuda := func() (device.Device, error) { return nil, errors.New("the CUDA opener") }
	for _, c := range []struct {
		name string
		cuda backend.Opener
		want string
	}{
		{"", nil, "CPU"},
		{" CPU ", cuda, "CPU"},
		{"CUDA", cuda, "the CUDA opener"},
		{"cuda", nil, "run 'make cuda'"},
		{"gpu", cuda, `unknown backend "gpu"; use cpu or cuda`},
	} {
		if got := outcome(backend.Choose(c.name, c.cuda)); !strings.Contains(got, c.want) {
			t.Errorf("%q gave %q, want %q", c.name, got, c.want)
		}
	}
}

func outcome(open backend.Opener, err error) string {
	if err != nil {
		return err.Error()
	}
	opened, err := open()
	if err != nil {
		return err.Error()
	}
	return opened.Name()
}
