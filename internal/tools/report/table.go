package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// WriteTables prints each section's table.
func (r *Report) WriteTables(out io.Writer) error {
	w := bufio.NewWriter(out)
	for i, s := range r.sections {
		if i > 0 {
			fmt.Fprintln(w)
		}
		fmt.Fprintln(w, s.Title())
		if rows := s.Rows(); len(rows) > 0 {
			writeRows(w, append([]Row{{Name: "milliseconds", Figures: columns}}, rows...))
		}
		for _, note := range s.Notes() {
			fmt.Fprintln(w, " ", note)
		}
	}
	return w.Flush()
}

func writeRows(w io.Writer, rows []Row) {
	nameWidth, figureWidth := 0, 6
	for i := range rows {
		if rows[i].IsStage {
			rows[i].Name = "  " + rows[i].Name
		}
		nameWidth = max(nameWidth, utf8.RuneCountInString(rows[i].Name))
		for _, figure := range rows[i].Figures {
			figureWidth = max(figureWidth, len(figure))
		}
	}
	for _, row := range rows {
		var text strings.Builder
		fmt.Fprintf(&text, "  %-*s", nameWidth, row.Name)
		for _, figure := range row.Figures {
			fmt.Fprintf(&text, "  %*s", figureWidth, figure)
		}
		fmt.Fprintln(w, strings.TrimRight(text.String(), " "))
	}
}
