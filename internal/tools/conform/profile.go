package conform

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/profile"
)

type profileCase struct {
	Calls       []profileCall `json:"calls"`
	SummaryOnly bool          `json:"summary_only"`
}

type profileCall struct {
	Op         string         `json:"op"`
	Time       *time.Duration `json:"time_ns"`
	Origin     *time.Duration `json:"origin_ns"`
	Settings   map[string]any `json:"settings"`
	Generation int            `json:"generation"`
	Step       int            `json:"step"`
	Events     []struct {
		Type         string `json:"type"`
		Microseconds int64  `json:"timestamp_us"`
	} `json:"events"`
}

func (*profileCase) tolerance(record map[string]any, key string) float64 {
	const reservoirError = 0.15
	switch {
	case key == "artifact_type":
		return anyValue
	case (key == "median_s" || key == "p90_s") && record["quantiles_approximate"] == true:
		number, _ := record[key].(json.Number)
		if want, err := number.Float64(); err == nil {
			return reservoirError * want
		}
	case strings.HasSuffix(key, "_s"):
		return 1e-12
	}
	return 0
}

func (c *profileCase) check() error {
	ops := []string{"start", "ui_step", "write", "close"}
	for i, call := range c.Calls {
		if !slices.Contains(ops, call.Op) || call.Time == nil {
			return fmt.Errorf(`calls[%d] needs "time_ns", and an "op" from %q`, i, ops)
		}
	}
	return nil
}

func (c *profileCase) run(device.Device) (any, error) {
	var file bytes.Buffer
	recorder := profile.NewRecorder(&file)
	for i, call := range c.Calls {
		if err := call.apply(recorder); err != nil {
			return nil, refusalIf(i == len(c.Calls)-1, fmt.Errorf("calls[%d]: %w", i, err))
		}
	}
	records := []any{}
	for line := range bytes.Lines(file.Bytes()) {
		var record map[string]any
		if err := decode(line, &record); err != nil {
			return nil, fmt.Errorf("the profiler wrote %q: %w", line, err)
		}
		if !c.SummaryOnly || record["phase"] == "profile_summary" {
			records = append(records, record)
		}
	}
	return records, nil
}

func (c *profileCall) apply(recorder *profile.Recorder) error {
	switch c.Op {
	case "start":
		return recorder.Start(*c.Time, c.Origin, c.Settings)
	case "ui_step":
		inputs := make([]profile.Input, len(c.Events))
		for i, event := range c.Events {
			inputs[i] = profile.Input{Type: event.Type, At: time.Duration(event.Microseconds) * time.Microsecond}
		}
		return recorder.Claim(*c.Time, c.Generation, c.Step, inputs)
	case "write":
		return recorder.Write(*c.Time, c.Generation, c.Step)
	}
	return recorder.Close(*c.Time)
}
