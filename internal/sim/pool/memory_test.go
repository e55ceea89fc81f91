//go:build linux

package pool

import (
	"os"
	"syscall"
	"testing"

	"github.com/worldtick/worldtick/internal/sim/world"
)

func TestAnHourOfFullStaysUnderAGigabyte(t *testing.T) {
	if os.Getenv("WORLDTICK_SOAK") == "" {
		t.Skip("skipped: takes half a minute; \"make hour\" runs it")
	}
	c, err := start(servePattern)
	if err != nil {
		t.Fatal(err)
	}
	result, err := c.run(t.Context(), world.Job{Scenario: parse(t, `
duration: 1h
clients:
  player:
    link: {delay: 30ms, jitter: 10ms, loss: 1%}
    script:
      - {at: 0s, do: connect}
      - {at: 3s, do: tap, key: w, hold: 400ms, every: 1730ms}
expect:
  - player.frames_shown >= 57000
  - player.frames_wrong == 0
`)})
	c.close()
	if err != nil || !result.Passed() {
		t.Fatalf("%v, %+v", err, result)
	}
	peak := c.command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
	if t.Logf("peak memory %d MB, processor time %v", peak/1e6, c.command.ProcessState.UserTime()); peak >= 1e9 {
		t.Fail()
	}
}
