package outcome

import (
	"encoding/xml"
	"io"
	"math"
	"strings"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Time     float64     `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name      string        `xml:"name,attr"`
	ClassName string        `xml:"classname,attr"`
	Time      float64       `xml:"time,attr"`
	Failure   *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Report  string `xml:",chardata"`
}

// WriteJUnit writes results as the XML that CI systems show. repeat gives the
// command that runs one of them again.
func WriteJUnit(w io.Writer, results []*Result, repeat func(*Result) string) error {
	suite := junitSuite{Name: "worldtick-sim", Tests: len(results)}
	for _, result := range results {
		seconds := float64(result.Wall.Milliseconds()) / 1000
		test := junitCase{Name: result.Name, ClassName: "worldtick-sim." + result.Fidelity, Time: seconds}
		if !result.Passed() {
			var report strings.Builder
			result.Explain(&report, repeat(result))
			first := result.Failures[0]
			headline, _, _ := strings.Cut(first.String(), "\n")
			test.Failure = &junitFailure{first.Rule, headline, report.String()}
			suite.Failures++
		}
		suite.Time = math.Round((suite.Time+seconds)*1000) / 1000
		suite.Cases = append(suite.Cases, test)
	}
	text, err := xml.MarshalIndent(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	return err
}
