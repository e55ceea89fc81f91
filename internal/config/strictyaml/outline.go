package strictyaml

import "bytes"

// Outline returns the text with each block list cut down to its first item, and
// every line left at its number. Parsing takes seconds for a few megabytes, nearly
// all of them in lists, so a fault elsewhere is found much sooner in the outline.
// It reports false if a cut could change what the rest means.
func Outline(text []byte) ([]byte, bool) {
	var outline []byte
	// dashAt is the column of the present list's dashes, or -1 outside a list.
	dashAt, cutting := -1, false
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		column, isItem := len(line)-len(content), bytes.HasPrefix(content, []byte("- "))
		switch {
		case len(bytes.TrimSpace(content)) == 0 || content[0] == '#':
			outline = append(outline, line...)
			continue
		case dashAt >= 0 && column > dashAt: // more of the same item
		case isItem:
			dashAt, cutting = column, column == dashAt
		default:
			dashAt, cutting = -1, false
		}
		if cutting {
			if reachesOut(line) {
				return nil, false
			}
			line = []byte("\n")
		}
		outline = append(outline, line...)
	}
	return outline, true
}

// reachesOut reports whether a line may set an anchor, or leave a quote or a bracket open.
func reachesOut(line []byte) bool {
	count := func(char string) int { return bytes.Count(line, []byte(char)) }
	return count("&") > 0 || (count(`"`)-count(`\"`))%2 != 0 || count("'")%2 != 0 || count("{")+count("[") != count("}")+count("]")
}
