// Package timelineview writes a simulated run as one self-contained web page,
// on which an input can be followed from the key to the screen.
package timelineview

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"sort"
	"time"
)

// maxItems bounds each kind of item over all clients, so that a browser can open a long run.
const maxItems = 200_000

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
	// LeftOut says which lanes were cut short.
	LeftOut []string `json:"leftOut,omitempty"`
}

// Write writes the page.
func Write(w io.Writer, run *Run) error {
	var focus float64
	if len(run.Failures) > 0 {
		focus = millis(run.Failures[0].At)
	}
	clients := make([]clientView, len(run.Clients))
	for i := range run.Clients {
		clients[i] = viewOf(&run.Clients[i])
		clients[i].trim(maxItems/len(run.Clients), focus)
	}
	style, _ := files.ReadFile("page.css")
	script, _ := files.ReadFile("page.js")
	return page.Execute(w, map[string]any{
		"Title":  run.Title,
		"Style":  template.CSS(style),
		"Script": template.JS(script),
		"Run":    map[string]any{"duration": millis(run.Duration), "clients": clients, "failures": marks(run.Failures)},
	})
}

// trim keeps, in each lane, the items nearest to an instant.
func (c *clientView) trim(limit int, focus float64) {
	for lane, items := range c.Lanes {
		sort.SliceStable(items, func(a, b int) bool { return items[a].Start < items[b].Start })
		if len(items) <= limit {
			continue
		}
		middle := sort.Search(len(items), func(i int) bool { return items[i].Start >= focus })
		kept := items[min(max(middle-limit/2, 0), len(items)-limit):][:limit]
		c.Lanes[lane] = kept
		c.LeftOut = append(c.LeftOut, fmt.Sprintf("%s only from %.1f s to %.1f s", lane, kept[0].Start/1000, kept[limit-1].Start/1000))
	}
	sort.Strings(c.LeftOut)
}

func millis(d time.Duration) float64 { return float64(d.Round(time.Microsecond).Microseconds()) / 1000 }
