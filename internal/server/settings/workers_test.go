package settings

import (
	"fmt"
	"strings"
	"testing"
)

func TestWorkersDivideTheDevices(t *testing.T) {
	for _, c := range []struct{ line, visible, want string }{
		{"", "", "[[]]"},
		{"--workers 2", "", "[[] []]"},
		{"--devices 3,1 -- python a.py", "", "[[3] [1]]"},
		{"--devices 0,1,2,3 --workers 2 -- python a.py", "", "[[0,1] [2,3]]"},
		{"--devices 0,0 -- python a.py", "", "[[0] [0]]"},
		{"--devices 1,GPU-8f6a -- python a.py", "4,6", "[[6] [GPU-8f6a]]"},
		{"--devices 2 -- python a.py", "4,6", "numbers count from 0 within"},
		{"--devices 0,1,2 --workers 2 -- python a.py", "", "--devices: devices has 3 cards"},
		{"--devices 0,0 --workers 1 -- python a.py", "", "card 0 twice"},
		{"--devices cuda:0 -- python a.py", "", "give numbers like"},
		{"--devices 0", "", "needs a worker"},
		{"--workers -1", "", "give 1 to"},
		{"--reload", "", "needs a worker"},
	} {
		chosen, err := load(t, "", "", c.line)
		var environments [][]string
		if err == nil {
			environments, err = chosen.WorkerEnvironments(c.visible)
		}
		if got := strings.ReplaceAll(fmt.Sprint(environments, err), DevicesVariable+"=", ""); !strings.Contains(got, c.want) {
			t.Errorf("%q gave %s, want %s", c.line, got, c.want)
		}
	}
}
