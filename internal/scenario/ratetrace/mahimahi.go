package ratetrace

import (
	"bytes"
	"fmt"
	"strconv"
	"time"
)

// packetBits is what each line of a Mahimahi trace lets through.
const packetBits = 8 * 1500

func isMahimahi(text []byte) bool {
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); len(line) > 0 && !isComment(line) {
			_, err := strconv.ParseFloat(string(line), 64)
			return err == nil
		}
	}
	return false
}

// parseMahimahi reads a millisecond from each line, at which one packet can
// leave. The trace repeats after its last.
func parseMahimahi(text []byte, trace *Trace) (number int, err error) {
	trace.add(0, 0)
	var latest uint64
	packets := 0.0
	for line := range bytes.Lines(text) {
		if number++; len(bytes.TrimSpace(line)) == 0 || isComment(line) {
			continue
		}
		line = bytes.TrimSpace(line)
		millisecond, err := strconv.ParseUint(string(line), 10, 64)
		switch {
		case err != nil:
			return number, fmt.Errorf("%.32q is not a whole number of milliseconds, as a Mahimahi trace has on each line", line)
		case millisecond < latest:
			return number, fmt.Errorf("%d ms comes after %d ms; a Mahimahi trace lists times in order. For rates, write lines like 0s,4Mbit", millisecond, latest)
		case millisecond > uint64(maxLength.Milliseconds()):
			return number, fmt.Errorf("%d ms is past the limit of %v", millisecond, maxLength)
		}
		latest = millisecond
		if end := time.Duration(max(millisecond, 1)) * time.Millisecond; end > trace.period {
			if trace.period > 0 {
				trace.add(trace.period, 0)
			}
			trace.period, packets = end, 0
		}
		packets++
		trace.add(trace.period-time.Millisecond, packets*packetBits/time.Millisecond.Seconds())
	}
	return number, nil
}
