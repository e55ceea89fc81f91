package input

import (
	"slices"
	"strings"
)

var keyAliases = map[string]string{
	"arrowup": "w", "arrowleft": "a", "arrowdown": "s", "arrowright": "d", "spacebar": "space",
}

// opposed gives the same number to keys of which only the latest pressed counts.
var opposed = map[string]int{
	"w": 1, "s": 1,
	"a": 2, "d": 2, "j": 2, "l": 2,
	"q": 3, "e": 3,
	"i": 4, "k": 4,
}

// NormalizeKey trims and lower-cases a key's name. Arrow keys become w, a, s
// and d, and a browser's name for the space bar becomes "space".
func NormalizeKey(name string) string {
	if name == " " {
		return "space"
	}
	name = strings.ToLower(strings.TrimSpace(name))
	if alias, ok := keyAliases[name]; ok {
		return alias
	}
	return name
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
func (k keyboard) effective() []string {
	var keys []string
	for i, key := range k {
		group := opposed[key]
		overruled := group != 0 && slices.ContainsFunc(k[i+1:], func(later string) bool { return opposed[later] == group })
		if !overruled {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
