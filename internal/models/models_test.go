package models

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/benbjohnson/clock"
)

func TestEveryModelTakesOptionsUnderItsName(t *testing.T) {
	for _, name := range Names() {
		made, err := New(Choice{Name: strings.ToUpper(name), Options: []string{"fps=24"}}, clock.New(), rand.NewPCG(1, 1))
		if err != nil {
			t.Fatal(err)
		}
		if info, err := made.Describe(t.Context()); err != nil || info.Name != name || info.Rate.Float() != 24 {
			t.Errorf("%s describes itself as %q at %v, error %v", name, info.Name, info.Rate, err)
		}
	}
}

func TestMistakesNameTheirCure(t *testing.T) {
	for want, choice := range map[string]Choice{
		`"pattern"`:    {Name: "patern"},
		`step_time`:    {Name: "pattern", Options: []string{"steptime=1s"}},
		`frames is 0`:  {Name: "pattern", Options: []string{"frames=0"}},
		`window is 2`:  {Name: "tiny", Options: []string{"window=2"}},
		`--model tiny`: {Backend: "cuda"},
	} {
		if _, err := New(choice, clock.New(), rand.NewPCG(1, 1)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, which should mention %s", choice, err, want)
		}
	}
}
