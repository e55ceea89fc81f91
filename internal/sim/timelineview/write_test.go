package timelineview

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worldtick/worldtick/internal/testkit/needs"
)

const (
	ms     = time.Millisecond
	markup = `</script><img src=x onerror="document.title='taken'">`
)

func onePress() Client {
	return Client{
		Name:    markup,
		Inputs:  []Input{{Label: "keydown w", Press: true, Sent: 1000 * ms, Accepted: 1020 * ms, Shown: 2080 * ms}},
		Steps:   []Step{{Number: 2, Window: Span{750 * ms, 1500 * ms}, Work: Span{1510 * ms, 1810 * ms}, Frames: 12}},
		Queue:   []Level{{At: 1810 * ms, Depth: 12, Capacity: 12}},
		Frames:  []Frame{{Number: 25, Played: 2060 * ms, Shown: 2080 * ms}},
		Packets: []Packet{{Sent: 1000 * ms, Arrived: Never, Class: "sctp", ToServer: true}},
	}
}

func TestInputIsFollowedAsFarAsItGot(t *testing.T) {
	whole := []float64{1020, 1500, 1510, 1810, 2060, 2080}
	for name, c := range map[string]struct {
		change func(*Client)
		want   []float64
	}{
		"shown":        {func(*Client) {}, whole},
		"never shown":  {func(c *Client) { c.Inputs[0].Shown = Never }, whole[:5]},
		"frame lost":   {func(c *Client) { c.Frames[0].Shown, c.Inputs[0].Shown = Never, 2500*ms }, append(whole[:5:5], 2500)},
		"step failed":  {func(c *Client) { c.Inputs[0].Frame, c.Inputs[0].Shown = None, Never }, whole[:4]},
		"not consumed": {func(c *Client) { c.Inputs[0].Step, c.Inputs[0].Frame, c.Inputs[0].Shown = None, None, Never }, whole[:1]},
		"lost": {func(c *Client) {
			c.Inputs[0] = Input{Press: true, Accepted: Never, Step: None, Frame: None, Shown: Never}
		}, nil},
		"early frame": {func(c *Client) { c.Frames[0].Played = 1600 * ms }, []float64{1020, 1500, 1510, 1600, 1600, 2080}},
	} {
		client := onePress()
		c.change(&client)
		var got []float64
		for _, stop := range client.stopsOf(client.Inputs[0]) {
			got = append(got, stop.At)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: stops at %v, want %v", name, got, c.want)
		}
	}
}

func TestLongLaneIsCutAroundTheFailure(t *testing.T) {
	var client Client
	for second := range time.Duration(100) {
		client.Packets = append(client.Packets, Packet{Sent: second * time.Second})
	}
	view := viewOf(&client, 62*ms)
	view.trim(10, 70_000)
	if len(view.Lanes[downLane]) != 10 || view.Kept[downLane] != [2]float64{65_000, 74_000} {
		t.Errorf("kept %d, and says %v", len(view.Lanes[downLane]), view.Kept)
	}
}

func written(t *testing.T, run *Run) []byte {
	var page bytes.Buffer
	if err := Write(&page, run); err != nil {
		t.Fatal(err)
	}
	return page.Bytes()
}

func TestTextStaysText(t *testing.T) {
	page := written(t, &Run{Title: markup, Clients: []Client{onePress()}, Failures: []Failure{{Mark: Mark{Text: markup}}}})
	if bytes.Contains(page, []byte("<img")) {
		t.Error("markup got into the page")
	}
}

func TestBrowserFollowsThePress(t *testing.T) {
	chromium := needs.Program(t, "chromium")
	for want, run := range map[string]*Run{
		">keydown w at 1.000 s was on screen after 1080 ms<": {Duration: 3 * time.Second, Clients: []Client{onePress()}},
		">There is no input to follow.<":                     {},
	} {
		path := filepath.Join(t.TempDir(), "timeline.html")
		if err := os.WriteFile(path, written(t, run), 0o600); err != nil {
			t.Fatal(err)
		}
		flags := []string{"--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking",
			"--disable-component-update", "--user-data-dir=" + t.TempDir(), "--enable-logging=stderr", "--dump-dom", "file://" + path}
		if os.Geteuid() == 0 {
			flags = append(flags, "--no-sandbox")
		}
		output, err := exec.CommandContext(t.Context(), chromium, flags...).CombinedOutput()
		if shown := string(output); err != nil || !strings.Contains(shown, want) || strings.Contains(shown, "Uncaught") {
			t.Errorf("the page does not say %q; error %v:\n%.2000s", want, err, shown)
		}
	}
}
