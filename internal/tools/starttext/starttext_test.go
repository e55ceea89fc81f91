package starttext

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/core/model"
)

var declared = &model.Info{Name: "m", StartInputs: []model.StartInput{
	{Name: "prompt", Kind: model.TextInput},
	{Name: "seed", Kind: model.NumberInput},
	{Name: "style", Kind: model.ChoiceInput, Choices: []string{"oil", "ink"}},
	{Name: "map", Kind: model.FileInput},
}}

func TestAWholeNumberIsExactOrRefused(t *testing.T) {
	for text, isExact := range map[string]bool{"9007199254740992": true, "9007199254740993": false, "9_007_199_254_740_993": false} {
		if err := Set(map[string]model.Value{}, declared, "seed", text, ""); (err == nil) != isExact {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestAFilePastTheLimitIsRefused(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "big"), make([]byte, maxFileBytes+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Set(map[string]model.Value{}, declared, "map", "big", folder); err == nil || !strings.Contains(err.Error(), "16 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzSet(f *testing.F) {
	for _, seed := range [][2]string{{"prompt", "007"}, {"Seed", "1e0"}, {"seed", "NaN"}, {"style", " INK"}, {"sede", "1"}} {
		f.Add(seed[0], seed[1])
	}
	// Without the files, so that no made-up path is opened.
	info := &model.Info{StartInputs: declared.StartInputs[:3]}
	f.Fuzz(func(t *testing.T, name, text string) {
		values := map[string]model.Value{}
		if err := Set(values, info, name, text, ""); (err == nil) != (len(values) == 1) {
			t.Fatalf("got %v with the error %v", values, err)
		}
		if value, ok := values["prompt"]; ok && value.Text != text {
			t.Errorf("the text became %q", value.Text)
		}
		if value, ok := values["style"]; ok && !slices.Contains(info.StartInputs[2].Choices, value.Text) {
			t.Errorf("%q is no choice", value.Text)
		}
		if number := values["seed"].Number; math.IsNaN(number) || math.IsInf(number, 0) {
			t.Errorf("%v was taken as a number", number)
		}
	})
}
