// Package timelineview writes a simulated run as one self-contained web page,
// on which an input can be followed from the key to the screen.
package timelineview

import (
	"cmp"
	"embed"
	"html/template"
	"io"
	"math"
	"slices"
	"sort"
	"strings"
	"time"
)

// maxItems bounds each kind of item over all clients, so that a browser can open a long run.
const maxItems = 200_000

// maxListed bounds each of the page's lists.
const maxListed = 500

//go:embed page.html page.css page.js
var files embed.FS

var page = template.Must(template.ParseFS(files, "page.html"))

// item is one thing in a lane, as page.js reads it. Times are in milliseconds.
type item struct {
	Start float64 `json:"s"`
	End   float64 `json:"e"`
	Text  string  `json:"t,omitempty"`
	Bad   bool    `json:"bad,omitempty"`
	// Value is a queue's depth, or else the number of a step, which picks the shade.
	Value int `json:"v,omitempty"`
	// Stops are an input's way to the screen, as far as it got.
	Stops []stop `json:"stops,omitempty"`
	// Press marks a key press, which has a Latency if it was shown.
	Press   bool    `json:"press,omitempty"`
	Unsent  bool    `json:"unsent,omitempty"`
	Latency float64 `json:"latency,omitempty"`
}

// entry is a row in one of the page's lists. It has its own item, which a long lane may have left out.
type entry struct {
	Client int  `json:"client"`
	Item   item `json:"item"`
}

// list is its first entries, out of Count.
type list struct {
	Entries []entry `json:"entries"`
	Count   int     `json:"count"`
}

type failureView struct {
	item
	Client int `json:"client"`
	// Press or Outage is what the failure is about, if either.
	Press  *item `json:"about,omitempty"`
	Outage *item `json:"outage,omitempty"`
}

// stop ends one stage of an input's way.
type stop struct {
	Stage string  `json:"stage"`
	Lane  string  `json:"lane"`
	At    float64 `json:"at"`
}

type clientView struct {
	Name     string            `json:"name"`
	Capacity int               `json:"capacity"`
	Lanes    map[string][]item `json:"lanes"`
	Figures  [][2]string       `json:"figures"`
	// Kept has the times that remain of each lane that was cut short.
	Kept map[string][2]float64 `json:"kept"`
}

// Write writes the page.
func Write(w io.Writer, run *Run) error {
	clients := make([]clientView, len(run.Clients))
	for i := range run.Clients {
		clients[i] = viewOf(&run.Clients[i], run.FrameTime)
	}
	slowest := listOf(clients, inputLane, func(i item) float64 { return i.Latency })
	unseen := listOf(clients, inputLane, func(i item) float64 { return map[bool]float64{true: 1}[i.Bad] })
	outages := listOf(clients, outageLane, func(i item) float64 { return i.End - i.Start })
	failures := make([]failureView, len(run.Failures))
	for i, failure := range run.Failures {
		failures[i] = evidenceOf(failure, clients)
	}
	var focus float64
	if len(failures) > 0 {
		focus = failures[0].Start
	} else if slowest.Count > 0 {
		focus = slowest.Entries[0].Item.Start
	}
	for i := range clients {
		clients[i].trim(maxItems/len(clients), focus)
	}
	style, _ := files.ReadFile("page.css")
	script, _ := files.ReadFile("page.js")
	return page.Execute(w, map[string]any{
		"Title":  run.Title,
		"Style":  template.CSS(style),
		"Script": template.JS(script),
		"Run": map[string]any{
			"duration": millis(run.Duration), "clients": clients, "failures": failures, "slowest": slowest, "unseen": unseen, "outages": outages,
		},
	})
}

// listOf ranks every client's items in a lane, leaving out those of no weight.
func listOf(clients []clientView, lane string, weight func(item) float64) list {
	entries := []entry{}
	for index, client := range clients {
		for _, item := range client.Lanes[lane] {
			if weight(item) > 0 {
				entries = append(entries, entry{index, item})
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(weight(b.Item), weight(a.Item)) })
	return list{entries[:min(len(entries), maxListed)], len(entries)}
}

// evidenceOf finds the press or the outage that a failure's moment points at.
func evidenceOf(failure Failure, clients []clientView) failureView {
	at := millis(failure.At)
	view := failureView{item: item{Start: at, End: at, Text: failure.Text}, Client: failure.Client}
	if failure.Client == None {
		return view
	}
	nearest := func(lane string, distance func(item) float64) (found *item) {
		least := 1.0
		for _, candidate := range clients[failure.Client].Lanes[lane] {
			if away := math.Abs(distance(candidate)); away < least {
				found, least = &candidate, away
			}
		}
		return found
	}
	switch {
	case strings.HasPrefix(failure.Metric, "latency"):
		view.Press = nearest(inputLane, func(i item) float64 { return i.Start + cmp.Or(i.Latency, math.Inf(1)) - at })
	case failure.Metric == "presses_unseen":
		view.Press = nearest(inputLane, func(i item) float64 { return i.Start - at })
	default:
		view.Outage = nearest(outageLane, func(i item) float64 { return max(i.Start-at, at-i.End, 0) })
	}
	return view
}

// trim keeps, in each lane, the items nearest to an instant.
func (c *clientView) trim(limit int, focus float64) {
	c.Kept = map[string][2]float64{}
	for lane, items := range c.Lanes {
		sort.SliceStable(items, func(a, b int) bool { return items[a].Start < items[b].Start })
		if len(items) <= limit {
			continue
		}
		middle := sort.Search(len(items), func(i int) bool { return items[i].Start >= focus })
		kept := items[min(max(middle-limit/2, 0), len(items)-limit):][:limit]
		c.Lanes[lane] = kept
		c.Kept[lane] = [2]float64{kept[0].Start, kept[limit-1].Start}
	}
}

func millis(d time.Duration) float64 { return float64(d.Round(time.Microsecond).Microseconds()) / 1000 }
