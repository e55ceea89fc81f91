package strictyaml

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

const (
	maxNameLength  = 64
	maxListedNames = 24
)

// fold gives one spelling to names that differ in letter case, or in "-" or a space for "_".
func fold(name string) string {
	return strings.Map(func(char rune) rune {
		if char == '-' || char == ' ' {
			return '_'
		}
		return char
	}, strings.ToLower(strings.TrimSpace(name)))
}

// Choose returns the valid name that text spells, in any letter case. Otherwise
// its error calls the text an unknown what, and suggests the nearest name.
func Choose[Name ~string](what, text string, valid []Name) (Name, error) {
	if slices.Contains(valid, Name(text)) {
		return Name(text), nil
	}
	folded := fold(text)
	for _, name := range valid {
		if fold(string(name)) == folded {
			return name, nil
		}
	}
	if len(valid) == 0 {
		return "", fmt.Errorf("unknown %s %.64q; there are none here", what, text)
	}
	nearest, isClose := nearestName(folded, valid)
	if isClose || len(valid) > maxListedNames {
		return "", fmt.Errorf("unknown %s %.64q; did you mean %q?", what, text, nearest)
	}
	names := make([]string, len(valid))
	for i, name := range valid {
		names[i] = string(name)
	}
	return "", fmt.Errorf("unknown %s %.64q; the nearest is %q, out of %s", what, text, nearest, strings.Join(names, ", "))
}

func nearestName[Name ~string](folded string, valid []Name) (nearest Name, isClose bool) {
	folded = folded[:min(len(folded), maxNameLength)]
	best := -1
	for _, name := range valid {
		candidate := fold(string(name))
		distance := levenshtein.ComputeDistance(folded, candidate)
		// A name cut short or run on is nearer than its count of edits says.
		if min(len(folded), len(candidate)) >= 3 && (strings.Contains(candidate, folded) || strings.Contains(folded, candidate)) {
			distance = min(distance, 2+distance/8)
		}
		if best < 0 || distance < best {
			nearest, best = name, distance
		}
	}
	return nearest, best <= max(2, utf8.RuneCountInString(folded)/3)
}
