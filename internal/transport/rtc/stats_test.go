package rtc

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/rtcp"
)

func TestOnlyAPlausibleRoundTripIsTaken(t *testing.T) {
	const before = 77 * time.Millisecond
	for _, c := range []struct{ trip, want time.Duration }{
		{time.Second, time.Second}, {historyTime, before}, {time.Minute, before}, {-time.Second, time.Second >> 16}, {0, before},
	} {
		synctest.Test(t, func(t *testing.T) {
			l, _ := tappedLink(t, 0)
			l.meter.rtt = before
			report := rtcp.ReceptionReport{SSRC: l.wire.ssrc, FractionLost: 64}
			if c.trip != 0 { // Otherwise the client has had no sender report.
				report.LastSenderReport, report.Delay = uint32(ntpTime(time.Now().Add(-c.trip-time.Second))>>16), 1<<16
			} else {
				report.Delay = uint32(ntpTime(time.Now().Add(-time.Second)) >> 16)
			}
			// A client that sends media too puts its receptions in a sender report.
			l.receive(must((&rtcp.SenderReport{Reports: []rtcp.ReceptionReport{report, {SSRC: 99, FractionLost: 255}}}).Marshal()), false)
			if stats := l.Stats(); stats.RTT != c.want || stats.Loss != 0.25 {
				t.Errorf("a trip of %v gave %+v", c.trip, stats)
			}
		})
	}
}
