package quality

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"

	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/network"
	"github.com/worldtick/worldtick/internal/stream/codec"
)

// lostWithPlayer is how many frames may be waiting for the encoder when their player goes.
const lostWithPlayer = 3

type httpServer interface{ Handler() http.Handler }

// totals count over a whole run, to account for every picture.
type totals struct {
	delivered, encoded, keyframes int
	connections, repairs          int
	encodedBytes, arrivedBytes    int
	// quirky is set once a client may have taken pictures that were not encoded.
	quirky bool
}

func (t *totals) encode(frame codec.Frame) {
	t.encodedBytes += len(frame.Data)
	if t.encoded++; frame.Keyframe {
		t.keyframes++
	}
}

// scrape returns a way to read the server's metrics as they are now.
func (m *Monitor) scrape() func(name string) int {
	page := httptest.NewRecorder()
	m.served.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "http://"+network.ServerIP.String()+"/metrics", nil))
	return func(name string) int {
		_, rest, _ := strings.Cut(page.Body.String(), "\nworldtick_"+name+" ")
		text, _, _ := strings.Cut(rest, "\n")
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			m.audit.Broke(audit.Figures, "the metrics have no %s", name)
		}
		return int(value)
	}
}

// checkTotals holds the server's metrics to what passed. Call it when the server has stopped.
func (m *Monitor) checkTotals() {
	read := m.scrape()
	within := func(name string, least, most int) {
		if got := read(name + "_total"); got < least || got > most {
			m.audit.Broke(audit.Figures, "the server counts %d for %s, and the run had from %d to %d", got, name, least, most)
		}
	}
	t := &m.totals
	within("frames_encoded", t.encoded, t.encoded)
	within("keyframes", t.keyframes, t.keyframes)
	if t.quirky {
		return
	}
	within("frames_dropped", t.delivered-t.encoded-lostWithPlayer*t.connections, t.delivered-t.encoded)
	// What is written to a connection that has just failed is counted, and never leaves.
	const unsent = 200
	within("retransmissions", t.repairs, t.repairs+unsent*t.connections)
	within("video_sent_bytes", t.arrivedBytes, (t.encodedBytes+t.encodedBytes/100)*t.connections+largestPacket*read("retransmissions_total"))
}
