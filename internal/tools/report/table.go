package report

import (
	"bufio"
	"fmt"
	"io"
	"unicode/utf8"
)

// WriteTables prints one table for each session.
func (p *Profile) WriteTables(out io.Writer) error {
	w := bufio.NewWriter(out)
	for i, s := range p.sections() {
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
		fmt.Fprintf(w, "  %-*s", nameWidth, row.Name)
		for _, figure := range row.Figures {
			fmt.Fprintf(w, "  %*s", figureWidth, figure)
		}
		fmt.Fprintln(w)
	}
}
