// Package scripted gives any model a scenario's call times and faults.
package scripted

import (
	"cmp"
	"errors"
	"time"

	"github.com/worldtick/worldtick/core/model"
)

// Calls says how long a model's calls take, and which go wrong. A call that
// takes longer by itself keeps its own time.
type Calls struct {
	StepTime   time.Duration `yaml:"step_time"`
	StepJitter time.Duration `yaml:"step_jitter"`
	// StepTimes, if set, give a rollout's first attempts their own times.
	StepTimes []time.Duration `yaml:"step_times"`
	// BatchTime is the cost of each further session in a batch. Nil is a whole step.
	BatchTime *time.Duration `yaml:"batch_time"`
	// AfterTime is the work after each step's frames have left.
	AfterTime time.Duration `yaml:"after_time"`
	StartTime time.Duration `yaml:"start_time"`
	Faults    []Fault       `yaml:"faults"`
}

// Fault spoils one step, counted among a rollout's attempts from 0.
type Fault struct {
	Step int `yaml:"step"`
	// In is the call that goes wrong, if not the step's own.
	In Call `yaml:"in" choices:"step,after,rewind,remake,flush,start"`
	// Error fails the step, for good if Fatal is set.
	Error string `yaml:"error"`
	Fatal bool   `yaml:"fatal"`
	Panic string `yaml:"panic"`
	// Stall is added to the step's time.
	Stall time.Duration `yaml:"stall"`
	// Stuck makes the step stall on past its time limit.
	Stuck bool `yaml:"stuck"`
	// Empty makes the step return no frames.
	Empty bool `yaml:"empty"`
	// Garbled makes it hand over a tensor that is not video.
	Garbled bool `yaml:"garbled"`
	// Returns gives the step's chunks a flaw.
	Returns Flaw `yaml:"returns" choices:"wide_frames,tall_frames,many_frames,nan_pixels,short_sound,long_sound,wild_sound,bad_fields,brief_memory"`
}

// Call is one of those that a Fault can spoil.
type Call string

// The calls. The empty Call is a step's first making.
const (
	// After is the work after the step's frames.
	After Call = "after"
	// Rewind undoes the step, and Remake makes it again.
	Rewind Call = "rewind"
	Remake Call = "remake"
	// Flush is the last one, whatever the Fault.Step.
	Flush Call = "flush"
	// Start is that of the generation that Fault.Step names.
	Start Call = "start"
)

// Panic is the value of a panic that the script asks for.
type Panic string

// strike panics, or returns the fault's error, if it has either.
func (f *Fault) strike() error {
	switch {
	case f.Panic != "":
		panic(Panic(f.Panic))
	case f.Fatal:
		return model.Fatal(errors.New(f.Error))
	case f.Error != "":
		return errors.New(f.Error)
	}
	return nil
}

func (f *Fault) fails() bool { return f.Error != "" || f.Panic != "" }

// occasion names one call.
type occasion struct {
	step int
	call Call
}

// mergeFaults lets several faults name one step. Their stalls add up.
func mergeFaults(faults []Fault) map[occasion]Fault {
	merged := make(map[occasion]Fault, len(faults))
	for _, fault := range faults {
		when := occasion{fault.Step, fault.In}
		switch when.call {
		case "step":
			when.call = ""
		case Flush:
			when.step = 0
		}
		earlier := merged[when]
		merged[when] = Fault{
			Error:   cmp.Or(earlier.Error, fault.Error),
			Fatal:   earlier.Fatal || fault.Fatal,
			Panic:   cmp.Or(earlier.Panic, fault.Panic),
			Stall:   earlier.Stall + fault.Stall,
			Stuck:   earlier.Stuck || fault.Stuck,
			Empty:   earlier.Empty || fault.Empty,
			Garbled: earlier.Garbled || fault.Garbled,
			Returns: cmp.Or(earlier.Returns, fault.Returns),
		}
	}
	return merged
}
