// Package report reads latency profiles, worldtick's and flashdreams', and
// shows them as tables and as a page of plots.
package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/internal/config/textfile"
)

const (
	schemaVersion = 1
	maxLineBytes  = 1 << 20
	// maxMetrics bounds the kinds of record and stage in one session.
	maxMetrics = 64
	// maxSeconds is a year: a longer duration is a mistake, and would spoil every plot.
	maxSeconds = 365 * 24 * 3600
)

// Profile is a whole file.
type Profile struct {
	Name     string
	Sessions []*Session
	// Warnings say what could not be used.
	Warnings []string
}

// record has the fields of every kind of line.
type record struct {
	SchemaVersion *int                `json:"schema_version"`
	Phase         string              `json:"phase"`
	Time          *int64              `json:"time_ns"`
	Settings      map[string]any      `json:"runtime_settings"`
	Duration      *float64            `json:"duration_s"`
	Stages        map[string]*float64 `json:"stages"`
	Metric        string              `json:"metric"`
	Undelivered   int                 `json:"undelivered_writes"`
	Count         *int                `json:"count"`
	Median        *float64            `json:"median_s"`
	P90           *float64            `json:"p90_s"`
	Max           *float64            `json:"max_s"`
	Approximate   bool                `json:"quantiles_approximate"`
}

// Read reads a profile in any common text encoding. A record that is cut off
// at the end of a session gives a warning; any other damage is an error.
func Read(name string, source io.Reader) (*Profile, error) {
	p := &Profile{Name: name}
	lines := bufio.NewScanner(textfile.NewReader(source))
	lines.Buffer(nil, maxLineBytes)
	number, cutLine := 0, 0
	for lines.Scan() {
		number++
		// A crash can leave zeros after the last write, and a cut character decodes as U+FFFD.
		line := bytes.Trim(lines.Bytes(), " \t\x00\ufeff\ufffd")
		if len(line) == 0 {
			continue
		}
		var r record
		err := json.Unmarshal(line, &r)
		switch {
		case cutLine != 0 && r.Phase != "session_started":
			return nil, fmt.Errorf("%s:%d: the record is incomplete, yet more follow; a profile has one whole JSON object on each line", name, cutLine)
		case err != nil && isCutOff(line):
			cutLine = number
			p.warn(number, "the record is cut off, and is left out")
			continue
		case err != nil && line[0] == '[':
			return nil, fmt.Errorf("%s:%d: this is a JSON array, and a profile has one object on each line; jq -c '.[]' converts it", name, number)
		case err != nil:
			return nil, fmt.Errorf("%s:%d: %s", name, number, explain(err))
		}
		cutLine = 0
		if err := p.add(&r, number); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("%s:%d: the line is over %d MiB; a profile has one short JSON object on each line", name, number+1, maxLineBytes>>20)
	case err != nil:
		return nil, err
	case len(p.Sessions) == 0:
		return nil, fmt.Errorf("%s holds no whole record; a profile gets its first when a session begins", name)
	}
	return p, nil
}

// isCutOff reports whether a line is the beginning of a JSON object.
func isCutOff(line []byte) bool {
	return line[0] == '{' && errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

func explain(err error) string {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Sprintf("%q cannot be a JSON %s; see docs/guides/latency.md for a profile's records", wrong.Field, wrong.Value)
	}
	return fmt.Sprintf("not a profile's record (%v); a profile has one JSON object on each line, as written by --profile", err)
}

func (p *Profile) warn(line int, text string) {
	p.Warnings = append(p.Warnings, fmt.Sprintf("%s:%d: %s", printable(p.Name), line, text))
}

func (p *Profile) add(r *record, line int) error {
	switch {
	case r.Phase == "" || r.SchemaVersion == nil || r.Time == nil:
		return errors.New(`not a profile's record, which has "phase", "schema_version" and "time_ns"; give a file written by --profile`)
	case *r.SchemaVersion != schemaVersion:
		return fmt.Errorf("schema_version is %d, and this worldtick reads %d; use the release that wrote it", *r.SchemaVersion, schemaVersion)
	}
	starts := r.Phase == "session_started"
	if starts || len(p.Sessions) == 0 || p.last().Ended && r.Phase != "profile_summary" {
		if !starts {
			p.warn(line, "these records have no session_started before them, and are shown as a session of their own")
		}
		p.Sessions = append(p.Sessions, &Session{Number: len(p.Sessions) + 1, settings: r.Settings, start: *r.Time})
	}
	s := p.last()
	at := float64(*r.Time-s.start) / 1e9
	s.Seconds = max(s.Seconds, at)
	switch {
	case r.Phase == "profile_summary":
		return s.addSummary(r)
	case r.Duration != nil:
		return s.addMeasurement(r, at)
	case strings.HasPrefix(r.Phase, "input_to_"):
		return fmt.Errorf(`this %q record needs "duration_s"`, r.Phase)
	}
	return nil
}

func (p *Profile) last() *Session { return p.Sessions[len(p.Sessions)-1] }

func (s *Session) addMeasurement(r *record, at float64) error {
	if *r.Duration < 0 || *r.Duration > maxSeconds {
		return fmt.Errorf(`"duration_s" is %v; it must be seconds, from 0 to a year`, *r.Duration)
	}
	m, err := s.metric(r.Phase, "")
	if err != nil {
		return err
	}
	m.points = append(m.points, point{at, *r.Duration})
	for _, key := range slices.Sorted(maps.Keys(r.Stages)) {
		seconds := r.Stages[key]
		if seconds == nil || max(*seconds, -*seconds) > maxSeconds {
			return fmt.Errorf("stage %q must be a number of seconds, up to a year", key)
		}
		if m, err = s.metric(r.Phase, strings.TrimSuffix(key, "_s")); err != nil {
			return err
		}
		m.points = append(m.points, point{at, *seconds})
	}
	return nil
}

func (s *Session) addSummary(r *record) error {
	if r.Metric == "" || r.Count == nil || *r.Count < 0 || *r.Count > 0 && (r.Median == nil || r.P90 == nil || r.Max == nil) {
		return errors.New(`a summary needs "metric" and "count", and with a count above 0 also "median_s", "p90_s" and "max_s"`)
	}
	m, err := s.metric(strings.TrimSuffix(r.Metric, "_s"), "")
	if err != nil {
		return err
	}
	s.Ended, m.summary = true, r
	s.Undelivered += r.Undelivered
	return nil
}
