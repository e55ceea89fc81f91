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

// tour notes what the page says as it opens, and after a click on each of its lists.
const tour = `<script type="module">
const said = () => [client.value, outage.textContent, verdict.textContent].join("|"), notes = [said()];
for (const list of ["slowest", "outages"]) {
  document.querySelector("#" + list + " button")?.click();
  notes.push(said());
}
const widths = [...bar.children].map((stage) => stage.getBoundingClientRect().width / bar.clientWidth);
document.body.textContent = notes.join(" / ") + " / widest stage " + Math.max(0, ...widths).toFixed(2);
</script>`

func TestBrowserShowsTheEvidenceInOneClick(t *testing.T) {
	chromium := needs.Program(t, "chromium")
	quick, slow, frozen := onePress(), onePress(), onePress()
	quick.Name, slow.Name, frozen.Name = "quick", "slow", "frozen"
	slow.Inputs[0].Shown = 2900 * ms
	frozen.Outages = []Outage{{Span: Span{500 * ms, 2080 * ms}, InLine: true}}
	const press = "keydown w at 1.000 s was on screen after "
	for want, run := range map[string]*Run{
		"quick||" + press + "1080 ms / slow||" + press + "1900 ms / frozen|From 0.500 s to 2.080 s, no video for 1580 ms: the waiting line|" +
			press + "1080 ms / widest stage 0.44": {
			Duration: 3 * time.Second, Clients: []Client{slow, quick, frozen},
			Failures: []Failure{{Mark: Mark{At: 2080 * ms}, Client: 1, Metric: "latency.max"}},
		},
		">slow||" + press + "1900 ms / ":  {Duration: 3 * time.Second, Clients: []Client{quick, slow}},
		">||There is no input to follow.": {},
	} {
		path := filepath.Join(t.TempDir(), "timeline.html")
		if err := os.WriteFile(path, append(written(t, run), tour...), 0o600); err != nil {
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
