package scenario

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/config/textfile"
	"github.com/worldtick/worldtick/internal/models/pattern"
)

// Load reads and validates a file. Its errors name the file and the line.
func Load(path string) (*Scenario, error) {
	text, err := textfile.Read(path, MaxFileBytes)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse is Load for text, which name describes.
func Parse(name string, text []byte) (*Scenario, error) {
	if len(text) >= largeFile {
		if err := checkOutline(name, text); err != nil {
			return nil, err
		}
	}
	return parse(name, text)
}

// largeFile is the size from which parsing takes long enough to notice.
const largeFile = 256 << 10

// checkOutline finds a bad setting without waiting for the scripts to be read.
func checkOutline(name string, text []byte) error {
	outline, faithful := strictyaml.Outline(text)
	if !faithful {
		return nil
	}
	_, err := parse(name, outline)
	// Bad syntax has no path, and is better explained from the whole text.
	if located := new(strictyaml.Error); errors.As(err, &located) && located.Path != "" {
		return err
	}
	return nil
}

func parse(name string, text []byte) (*Scenario, error) {
	s, err := decode(text, []string{name})
	if err != nil {
		return nil, err
	}
	if err := s.Validate(); err != nil {
		return nil, err
	}
	return s, nil
}

// decode reads the last of a chain of files, each of which extends the next.
func decode(text []byte, chain []string) (*Scenario, error) {
	s, name := Default(), chain[len(chain)-1]
	source, err := strictyaml.Decode(name, text, MaxFileBytes, s)
	if s.Version != Version {
		// A later version's new keys would give a misleading error.
		return nil, &strictyaml.Error{File: name, Line: max(source.Line("version"), 1), Err: fmt.Errorf(
			"this worldtick reads scenarios of version %d, not version %d", Version, s.Version)}
	}
	if s.Recording > RecordingVersion {
		return nil, &strictyaml.Error{File: name, Line: max(source.Line("recording"), 1), Err: fmt.Errorf(
			"this worldtick reads recordings up to version %d, not version %d", RecordingVersion, s.Recording)}
	}
	if err != nil {
		return nil, err
	}
	s.sources = sources{source}
	s.placeTraces(name)
	if s.Extends != "" {
		return s.extend(text, chain)
	}
	return s, nil
}

func (a Action) isNote() bool { return a.Do == StepTook || a.Do == StepInput }

// settle gives a checked scenario its one form, with no Linger, StepTook or StepInput.
func (s *Scenario) settle() {
	var last time.Duration
	s.Clients = slices.Clone(s.Clients)
	for i := range s.Clients {
		client := &s.Clients[i]
		kept := client.Script
		if slices.ContainsFunc(kept, Action.isNote) {
			kept = slices.DeleteFunc(slices.Clone(kept), Action.isNote)
		}
		for _, action := range client.Script {
			last = max(last, action.At)
			if action.Do == StepInput {
				client.Recorded = append(client.Recorded, action.Recorded)
				continue
			}
			if action.Do != StepTook {
				continue
			}
			if action.Error != "" {
				s.Model.Faults = append(s.Model.Faults, pattern.Fault{Step: len(s.Model.StepTimes), Error: action.Error})
			}
			s.Model.StepTimes = append(s.Model.StepTimes, action.Took)
		}
		if client.Script = kept; len(kept) == 0 {
			client.Script = nil
		}
	}
	if s.Linger > 0 {
		s.Duration, s.Linger = min(last+s.Linger, MaxDuration), 0
	}
}
