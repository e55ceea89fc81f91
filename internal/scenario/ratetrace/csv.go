package ratetrace

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
)

var (
	startsWithNumber = regexp.MustCompile(`^[+-]?\.?\d`)
	timeHeading      = regexp.MustCompile(`(?i)time|^t([^a-z]|$)|^(at|ms|s|secs?|(milli)?seconds)$`)
	inMilliseconds   = regexp.MustCompile(`(?i)(^|[^a-z])(ms|msec|milli(s|seconds))([^a-z]|$)`)
	inMinutes        = regexp.MustCompile(`(?i)(^|[^a-z])min(s|utes)?([^a-z]|$)`)
	rateHeading      = regexp.MustCompile(`(?i)rate|bandwidth|throughput|capacity`)
	rateUnit         = regexp.MustCompile(`(?i)(?:^|[^a-z])([kmg]?)(bits?|bps|b/s)(?:[^a-z]|$)`)
	rateValue        = regexp.MustCompile(`(?i)^(.*?)((?:[kmg]?)(?:bits?(?:/s|/sec|ps)?|bps|b/s))?$`)
	groupedDigits    = regexp.MustCompile(`^\d{1,3}[.,]\d{3}$`)
	sheetError       = regexp.MustCompile(`(?m)^#(N/A|[A-Z/0]+[!?])[,;\t]`)
	scales           = map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
)

// columns says where the time and the rate are, and their units if the header gave any.
type columns struct {
	time, rate         int
	timeUnit, rateUnit string
	// decimalComma is set where commas do not part the cells.
	decimalComma bool
}

// parseCSV reads rows of a time and a rate. Times count from the first row's.
func parseCSV(text []byte, trace *Trace) (line int, err error) {
	rows := csv.NewReader(bytes.NewReader(text))
	rows.Comma, rows.Comment, rows.FieldsPerRecord, rows.LazyQuotes = separatorOf(text), '#', -1, true
	c := columns{rate: 1, timeUnit: "s", decimalComma: rows.Comma != ','}
	if found := sheetError.FindIndex(text); found != nil { // which would pass for a comment
		return 1 + bytes.Count(text[:found[0]], []byte("\n")), fmt.Errorf("%s is a spreadsheet's error, not a time", text[found[0]:found[1]-1])
	}
	// numpy writes the header as a comment.
	firstLine, _, _ := strings.Cut(string(text[:min(len(text), 200)]), "\n")
	if names := strings.Split(strings.TrimSpace(strings.TrimPrefix(firstLine, "#")), string(rows.Comma)); isComment(text) && len(names) == 2 {
		_ = c.readHeader(names)
	}
	var first, latest time.Duration
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return line, nil
		} else if err != nil {
			return line + 1, err
		}
		line, _ = rows.FieldPos(0)
		for i := range row {
			row[i] = strings.Trim(strings.TrimSpace(row[i]), `"`)
		}
		if rows.Comma == ' ' {
			row = slices.DeleteFunc(row, func(cell string) bool { return cell == "" })
		}
		if strings.Join(row, "") == "" {
			continue
		}
		if len(trace.steps) == 0 && !slices.ContainsFunc(row, startsWithNumber.MatchString) {
			if err := c.readHeader(row); err != nil {
				return line, err
			}
			continue
		}
		at, rate, err := c.read(row)
		if len(trace.steps) == 0 {
			first, latest = at, at
		}
		switch {
		case err != nil:
			return line, err
		case at < latest:
			return line, fmt.Errorf("%v comes after %v; sort the rows by time", at, latest)
		case at-first > maxLength:
			return line, fmt.Errorf("this is %v after the first row, past the limit of %v; if times are in milliseconds, head the column time_ms", at-first, maxLength)
		}
		latest = at
		trace.add(at-first, rate)
	}
}

// separatorOf goes by the first row of numbers.
func separatorOf(text []byte) rune {
	for line := range bytes.Lines(text) {
		if !startsWithNumber.Match(bytes.TrimLeft(line, " \t\",;")) {
			continue
		}
		for _, separator := range ";\t|," {
			if bytes.ContainsRune(line, separator) {
				return separator
			}
		}
		return ' '
	}
	return ','
}

// readHeader passes over a title, which names no column.
func (c *columns) readHeader(row []string) error {
	isRate := func(cell string) bool { return rateHeading.MatchString(cell) || rateUnit.MatchString(cell) }
	when := slices.IndexFunc(row, func(cell string) bool { return timeHeading.MatchString(cell) && !isRate(cell) })
	rates := slices.DeleteFunc(slices.Clone(row), func(cell string) bool { return !isRate(cell) })
	if len(row) < 2 || when < 0 && len(rates) == 0 {
		return nil
	}
	if len(rates) > 1 {
		return fmt.Errorf("both %.32q and %.32q look like the rate; give up and down a file each", rates[0], rates[1])
	}
	c.time, c.rate, c.timeUnit, c.rateUnit = max(when, 0), slices.IndexFunc(row, isRate), "s", ""
	if c.rate < 0 {
		c.rate = c.time + 1
	} else {
		c.rateUnit = rateUnit.FindString(row[c.rate])
	}
	if inMilliseconds.MatchString(row[c.time]) {
		c.timeUnit = "ms"
	} else if inMinutes.MatchString(row[c.time]) {
		c.timeUnit = "m"
	}
	return nil
}

func (c *columns) read(row []string) (at time.Duration, rate float64, err error) {
	if len(row) <= max(c.time, c.rate) {
		return 0, 0, fmt.Errorf("%.64q is not a time and a rate; write it like 10s,800kbit", strings.Join(row, ","))
	}
	when, amount := row[c.time], strictyaml.Squeeze(row[c.rate])
	if c.decimalComma {
		if groupedDigits.MatchString(amount) && strings.Contains(amount, ",") {
			return 0, 0, fmt.Errorf("%s may have a decimal comma or a thousands separator; write it with neither, or with a point", amount)
		}
		when, amount = strings.Replace(when, ",", ".", 1), strings.Replace(amount, ",", ".", 1)
	}
	if number, notBare := strictyaml.ParseNumber(when); notBare == nil {
		when = strconv.FormatFloat(number, 'f', -1, 64) + c.timeUnit
	}
	if at, err = strictyaml.ParseDuration(when); err != nil {
		return 0, 0, err
	}
	rate, err = c.parseRate(amount)
	return at, rate, err
}

func (c *columns) parseRate(text string) (float64, error) {
	const most = 1e12
	var number float64
	parts, err := rateValue.FindStringSubmatch(text), errors.ErrUnsupported
	if parts != nil {
		number, err = strictyaml.ParseNumber(parts[1])
	}
	if err != nil || number < 0 {
		return 0, fmt.Errorf("%.64q is not a bit rate; write it like 800kbit or 4Mbit", text)
	}
	unit := rateUnit.FindStringSubmatch(strings.Replace(cmp.Or(parts[2], c.rateUnit), "itps", "it", 1))
	switch {
	case number == 0:
		return 0, nil
	case unit == nil:
		return 0, fmt.Errorf("the rate %s has no unit; write it like 4Mbit, or name the unit in a header such as time,kbps", text)
	case unit[2] == "Bps" || unit[2] == "B/s":
		return 0, fmt.Errorf("%s%s may mean bytes; give the rates in bits, like kbit or Mbps", unit[1], unit[2])
	case number*scales[strings.ToLower(unit[1])] > most:
		return 0, fmt.Errorf("%.64q is more than the limit of 1000Gbit", text)
	}
	return number * scales[strings.ToLower(unit[1])], nil
}
