package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
	"github.com/worldtick/worldtick/internal/config/textfile"
)

// maxExtends bounds a chain of files.
const maxExtends = 32

// sources are a scenario's file and then those that it extends.
type sources []*strictyaml.Source

func (s sources) own() *strictyaml.Source {
	if len(s) == 0 {
		return nil
	}
	return s[0]
}

func (s sources) Has(path string) bool {
	return slices.ContainsFunc(s, func(source *strictyaml.Source) bool { return source.Has(path) })
}

// Errorf blames the file that gave the value at path, or else its nearest parent.
func (s sources) Errorf(path, format string, args ...any) error {
	for parent := path; parent != ""; parent = parent[:max(0, strings.LastIndexByte(parent, '.'))] {
		for _, source := range s {
			if source.Has(parent) {
				return source.Errorf(path, format, args...)
			}
		}
	}
	return s.own().Errorf(path, format, args...)
}

// extend returns the scenario that the text makes of the one that s extends.
// chain has the files that led here, and ends in this one.
func (s *Scenario) extend(text []byte, chain []string) (*Scenario, error) {
	name, source := chain[len(chain)-1], s.sources.own()
	path := beside(name, s.Extends)
	chain = append(chain, path)
	if slices.ContainsFunc(chain[:len(chain)-1], func(other string) bool { return sameFile(other, path) }) {
		return nil, source.Errorf("extends", "these files extend each other in a loop: %s", strings.Join(chain, " -> "))
	}
	if len(chain) > maxExtends {
		return nil, source.Errorf("extends", "the chain is longer than the limit of %d files", maxExtends)
	}
	baseText, err := textfile.Read(path, MaxFileBytes)
	if err != nil {
		return nil, source.Errorf("extends", "%w", err)
	}
	merged, err := decode(baseText, chain)
	if err != nil {
		return nil, err
	}
	clients := merged.Clients
	if source.Has("duration") || source.Has("linger") {
		merged.Duration, merged.Linger = 0, 0
	}
	if _, err := strictyaml.Decode(name, text, MaxFileBytes, merged); err != nil {
		return nil, err
	}
	for _, client := range s.Clients {
		if i := slices.IndexFunc(clients, func(old Client) bool { return strings.EqualFold(old.Name, client.Name) }); i >= 0 {
			overlay(reflect.ValueOf(&clients[i]).Elem(), reflect.ValueOf(client), "clients."+client.Name, source)
		} else {
			clients = append(clients, client)
		}
	}
	merged.Extends, merged.Clients = "", clients
	merged.sources, merged.bases = append(sources{source}, merged.sources...), append(merged.bases, path)
	return merged, nil
}

// overlay copies into a client, or a part of one, the keys that a file gave.
func overlay(target, given reflect.Value, path string, source *strictyaml.Source) {
	if target.Kind() != reflect.Struct || source.Has(path+".preset") {
		target.Set(given)
		return
	}
	if source.Has(path + ".rate") { // which ends a trace, unless the loop finds a new one
		target.FieldByName("Trace").SetZero()
	}
	for field, value := range given.Fields() {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && source.Has(path+"."+key) {
			overlay(target.FieldByIndex(field.Index), value, path+"."+key, source)
		}
	}
}

// beside resolves a path that a file names.
func beside(file, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}

func sameFile(a, b string) bool {
	infoA, _ := os.Stat(a)
	infoB, _ := os.Stat(b)
	return os.SameFile(infoA, infoB)
}

// With returns a copy after settings of the form "KEY=VALUE". Presets go first,
// as in a file, and "link.X" stands for every client's.
func (s *Scenario) With(settings []string) (*Scenario, error) {
	var presets, others []string
	for _, setting := range settings {
		key, _, _ := strings.Cut(strings.ToLower(setting), "=")
		switch key = strings.TrimSpace(key); {
		case key == "extends" || key == "version" || key == "recording":
			return nil, fmt.Errorf("%s can only be given in a file", key)
		case key == "link" || strings.HasPrefix(key, "link."):
			setting = "clients.*." + setting
		}
		if strings.HasSuffix(key, ".preset") {
			presets = append(presets, setting)
		} else {
			others = append(others, setting)
		}
	}
	changed := *s
	if err := strictyaml.SetAll(&changed, append(presets, others...)); err != nil {
		return nil, err
	}
	changed.placeTraces("")
	return &changed, changed.Validate()
}
