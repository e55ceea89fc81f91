package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

const switchImport = `; import mutant "github.com/worldtick/worldtick/internal/testkit/mutants/mutant"`

var packageClause = regexp.MustCompile(`(?m)^package \w+`)

// edit replaces the source from at up to until.
type edit struct {
	at, until int
	text      string
	// rank orders the edits at one offset, so that sites nest: endings from the
	// inside out, then an operator, then beginnings from the outside in.
	rank [3]int
}

// editsOf returns a site's edits. Of sites with the same extent, the one of lower order is outside.
func editsOf(s *site, order int) []edit {
	open := edit{s.start, s.start, fmt.Sprintf("mutant.%s(%d, ", s.call, s.number), [3]int{2, -s.end, order}}
	shut := edit{s.end, s.end, ")", [3]int{0, -s.start, -order}}
	switch {
	case s.call == "":
		open.text, shut.text = fmt.Sprintf("if !mutant.On(%d) { ", s.number), " }"
	case s.cutEnd > 0 && s.cutStart == s.start:
		open.until = s.cutEnd
		return []edit{open}
	case s.cutEnd > 0:
		return []edit{open, {s.cutStart, s.cutEnd, ",", [3]int{1}}, shut}
	}
	return []edit{open, shut}
}

// rewrite puts a switch at each site, given in the order in which they were found. No line moves.
func rewrite(source []byte, sites []*site) []byte {
	clause := packageClause.FindIndex(source)[1]
	edits := []edit{{at: clause, until: clause, text: switchImport}}
	for order, s := range sites {
		edits = append(edits, editsOf(s, order)...)
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Or(a.at-b.at, slices.Compare(a.rank[:], b.rank[:])) })
	var out bytes.Buffer
	copied := 0
	for _, e := range edits {
		out.Write(source[copied:e.at])
		out.WriteString(e.text)
		copied = e.until
	}
	return append(out.Bytes(), source[copied:]...)
}

// writeOverlay writes the rewritten files of the sites that have a number, and
// returns the path of a file for go's -overlay flag.
func writeOverlay(folder string, sites []*site) (string, error) {
	byFile := map[string][]*site{}
	for _, s := range sites {
		if s.number > 0 {
			byFile[s.file] = append(byFile[s.file], s)
		}
	}
	replace := map[string]string{}
	for file, sites := range byFile {
		source, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		original, err := filepath.Abs(file)
		if err != nil {
			return "", err
		}
		// Not named .go, or the folder would be a package of this module.
		replace[original] = filepath.Join(folder, strconv.Itoa(sites[0].number)+"-"+filepath.Base(file)+".txt")
		if err := os.WriteFile(replace[original], rewrite(source, sites), 0o644); err != nil {
			return "", err
		}
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replace})
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, "overlay.json")
	return path, os.WriteFile(path, overlay, 0o644)
}
