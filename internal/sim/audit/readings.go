package audit

import "github.com/worldtick/worldtick/internal/sim/meter"

// Track keeps the history of a server metric, as meter.Sheet.Track does.
func (a *Auditor) Track(metric string) { a.locked(func() { a.sheet.Track(metric) }) }

// Displays returns the latencies that viewers have reported to the server.
func (a *Auditor) Displays() (samples []meter.Sample) {
	a.locked(func() { samples = a.displays })
	return samples
}

// HasPlace reports whether a session has been admitted.
func (a *Auditor) HasPlace(session int) (placed bool) {
	a.locked(func() { placed = a.books[session] != nil && a.books[session].placed })
	return placed
}
