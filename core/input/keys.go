package input

import (
	"slices"
	"strings"
)

var keyAliases = map[string]string{
	"arrowup": "w", "arrowleft": "a", "arrowdown": "s", "arrowright": "d", "spacebar": "space",
}

var (
	walkingOpposed = [][]string{{"w", "s"}, {"a", "d"}}
	cameraOpposed  = [][]string{{"w", "s"}, {"a", "d", "j", "l"}, {"q", "e"}, {"i", "k"}}
)

// OpposedKeys returns Opposed, or else the default groups: w/s and a/d, and
// with a camera also q/e, i/k, and j and l along with a/d.
func (s *Spec) OpposedKeys() [][]string {
	switch {
	case s.Opposed != nil:
		return s.Opposed
	case s.needs(Camera):
		return cameraOpposed
	}
	return walkingOpposed
}

// NormalizeKey trims and lower-cases a key's name. Arrow keys become w, a, s
// and d, and a browser's name for the space bar becomes "space".
func NormalizeKey(name string) string { return new(Spec).KeyName(name) }

// KeyName is NormalizeKey, except that an arrow key that the model declares keeps its name.
func (s *Spec) KeyName(name string) string {
	if name == " " {
		return "space"
	}
	name = strings.ToLower(strings.TrimSpace(name))
	if alias, ok := keyAliases[name]; ok && (alias == "space" || !s.hasKey(name)) {
		return alias
	}
	return name
}

func (s *Spec) hasKey(name string) bool {
	return slices.ContainsFunc(s.Keys, func(declared Key) bool { return declared.Name == name })
}

// keyboard is the keys that are down, in the order in which they were pressed.
type keyboard []string

func (k *keyboard) apply(event Event) {
	if event.Kind != KeyDown && event.Kind != KeyUp {
		return
	}
	*k = slices.DeleteFunc(*k, func(key string) bool { return key == event.Key })
	if event.Kind == KeyDown {
		*k = append(*k, event.Key)
	}
}

func (k keyboard) down() []string {
	keys := append([]string(nil), k...)
	slices.Sort(keys)
	return keys
}

// effective returns the keys that are down, less those overruled by a later one.
func (k keyboard) effective(opposed [][]string) []string {
	var keys []string
	for i, key := range k {
		overruled := slices.ContainsFunc(opposed, func(group []string) bool {
			return slices.Contains(group, key) && slices.ContainsFunc(k[i+1:], func(later string) bool { return slices.Contains(group, later) })
		})
		if !overruled {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
