package poses

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/worldtick/worldtick/core/input"
)

// numpy wrote each file in testdata from these: two steps forward, the second with a turn to the right.
var walk = []input.Pose{
	{0: 1, 5: 1, 10: 1, 15: 1},
	{0: 1, 5: 1, 10: 1, 11: 0.5, 15: 1},
	{2: 1, 5: 1, 8: -1, 11: 1, 15: 1},
}

func TestEveryFormGivesTheSamePoses(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.*")
	if len(paths) != 6 {
		t.Fatalf("found %v", paths)
	}
	for _, path := range paths {
		trace, err := Read(path)
		if diff := cmp.Diff(walk, trace.Poses); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", path, err, diff)
		}
	}
}

func TestRealEstateFitsTheModelsSizeAndAxes(t *testing.T) {
	trace, _ := Read("testdata/realestate.txt")
	camera := input.CameraSpec{Axes: input.ForwardLeftUp}
	trace.ApplyTo(&camera, 200, 100)
	if want := (input.Intrinsics{FX: 100, FY: 100, CX: 100, CY: 50}); camera.TraceIntrinsics[2] != want {
		t.Errorf("the intrinsics are %v", camera.TraceIntrinsics)
	}
	// One unit along x, and facing -y, which is to the right.
	if want := (input.Pose{1: 1, 3: 1, 4: -1, 10: 1, 15: 1}); camera.Trace[2] != want {
		t.Errorf("the last pose is %v", camera.Trace[2])
	}
}

func TestABadFileIsExplained(t *testing.T) {
	const good = "1 0 0 0 0 1 0 0 0 0 1 0\n"
	array, _ := os.ReadFile("testdata/4x4.npy")
	for text, want := range map[string]string{
		"": "holds no numbers",
		good + "\n1 0 0 0 0 1 0 0 0 0 1 0 0 0 2 1": ":3: the last row is [0 0 2 1]",
		good + "1 0 0":                                  ":2: a pose has 16 numbers",
		good + "1 0 0 nan 0 1 0 0 0 0 1 0":              "not finite",
		good + "one":                                    `:2: "one" is not a number`,
		"1;0;0;0,5;0;1;0;0;0;0;1":                       "write decimals with a point",
		good + "0 1 0 0 0 0 0 1 5 0 0 1":                ":2: the first three columns are no rotation",
		"PK\x03\x04":                                    "numpy.save",
		string(array[:200]):                             "its shape is (3, 4, 4)",
		strings.Replace(string(array), "<f8", "<c8", 1): "its dtype is c8",
	} {
		path := filepath.Join(t.TempDir(), "poses")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRows(f *testing.F) {
	for _, name := range []string{"3x4-float32-fortran.npy", "realestate.txt", "rows.txt"} {
		data, _ := os.ReadFile("testdata/" + name)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		rows, err := npyRows(data)
		if err != nil {
			rows, _, _ = textRows(string(data))
		}
		if len(rows) == 0 {
			return
		}
		if trace, err := traceOf(rows); err == nil && len(trace.Poses) != countOf(rows) {
			t.Errorf("%d rows gave %d poses", len(rows), len(trace.Poses))
		}
	})
}
