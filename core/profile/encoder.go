package profile

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"
)

// The names by which flashdreams' readers know a profile.
const (
	artifactType  = "flashdreams.runtime_v2.input_latency_profile"
	schemaVersion = 1

	recordOpening = `{"artifact_type":"` + artifactType + `",`
	versionField  = `,"schema_version":1`
)

// encoder collects lines of JSON with sorted keys. The records that come with
// every input are spelled out here, since encoding/json takes microseconds for one.
type encoder struct {
	lines []byte

	// Inputs come in runs of one type and one time, so the latest of each is kept as text.
	inputType, quotedType string
	time                  time.Duration
	timeText              []byte
}

func (e *encoder) take() []byte {
	lines := e.lines
	e.lines = lines[:0]
	return lines
}

func (e *encoder) quote(inputType string) string {
	if inputType != e.inputType || e.quotedType == "" {
		quoted, _ := json.Marshal(inputType) //nolint:errchkjson // A string always encodes.
		e.inputType, e.quotedType = inputType, string(quoted)
	}
	return e.quotedType
}

// record adds the common fields to a record that comes once a segment.
func (e *encoder) record(phase string, now time.Duration, fields map[string]any) error {
	fields["artifact_type"], fields["schema_version"] = artifactType, schemaVersion
	fields["phase"], fields["time_ns"] = phase, now
	line, err := json.Marshal(fields)
	if err != nil {
		return fmt.Errorf("encoding the profile's %s record: %w", phase, err)
	}
	e.lines = append(append(e.lines, line...), '\n')
	return nil
}

func (e *encoder) claimed(c claim, generation int, took time.Duration) {
	b := appendSeconds(append(e.lines, recordOpening+`"duration_s":`...), took)
	b = appendInput(b, c, generation)
	b = appendInt(append(b, `,"phase":"input_to_ui_step"`+versionField+`,"step":`...), c.step)
	e.finish(b, c.at)
}

func (e *encoder) written(c claim, generation, step int, now, took time.Duration) {
	b := appendInt(append(e.lines, recordOpening+`"claimed_ui_step":`...), c.step)
	b = appendSeconds(append(b, `,"duration_s":`...), took)
	b = appendInput(b, c, generation)
	b = appendInt(append(b, `,"phase":"input_to_window_write","presented_ui_step":`...), step)
	e.finish(append(b, versionField...), now)
}

func (e *encoder) displayed(j *journey, now, total, decode time.Duration) {
	b := appendSeconds(append(e.lines, recordOpening+`"duration_s":`...), total)
	b = appendInput(b, claim{quotedType: e.quote(j.Type), timestampUS: j.At.Microseconds()}, j.generation)
	b = append(b, `,"phase":"input_to_display"`+versionField...)
	b = appendSeconds(append(b, `,"stages":{"decode_display_s":`...), decode)
	b = appendSeconds(append(b, `,"encode_network_s":`...), total-decode-(j.played-j.At))
	b = appendSeconds(append(b, `,"playout_queue_s":`...), j.played-j.stepped)
	b = appendSeconds(append(b, `,"step_s":`...), j.stepped-j.claimed)
	b = appendSeconds(append(b, `,"window_wait_s":`...), j.claimed-j.At)
	b = appendInt(append(b, `},"step":`...), j.step)
	e.finish(b, now)
}

// finish ends the record at the end of lines.
func (e *encoder) finish(lines []byte, now time.Duration) {
	if now != e.time || e.timeText == nil {
		e.time = now
		e.timeText = append(appendInt(append(e.timeText[:0], `,"time_ns":`...), now), "}\n"...)
	}
	e.lines = append(lines, e.timeText...)
}

func appendInput(b []byte, c claim, generation int) []byte {
	b = appendInt(append(b, `,"generation":`...), generation)
	b = appendInt(append(b, `,"input_timestamp_us":`...), c.timestampUS)
	return append(append(b, `,"input_type":`...), c.quotedType...)
}

func appendInt[Int ~int | ~int64](b []byte, n Int) []byte { return strconv.AppendInt(b, int64(n), 10) }

// appendSeconds writes a duration as an exact decimal that always has a point.
func appendSeconds(b []byte, d time.Duration) []byte {
	const second = uint64(time.Second)
	size := uint64(d)
	if d < 0 {
		b, size = append(b, '-'), -size
	}
	if size < 10*second {
		b = append(b, '0'+byte(size/second))
	} else {
		b = strconv.AppendUint(b, size/second, 10)
	}
	nanos := uint32(size % second)
	high, middle, low := &threeDigits[nanos/1e6], &threeDigits[nanos/1e3%1e3], &threeDigits[nanos%1e3]
	b = append(b, '.', high[0], high[1], high[2], middle[0], middle[1], middle[2], low[0], low[1], low[2])
	for b[len(b)-1] == '0' && b[len(b)-2] != '.' {
		b = b[:len(b)-1]
	}
	return b
}

// threeDigits holds "000" to "999".
var threeDigits = func() (table [1000][3]byte) {
	for n := range table {
		table[n] = [3]byte{'0' + byte(n/100), '0' + byte(n/10%10), '0' + byte(n%10)}
	}
	return table
}()
