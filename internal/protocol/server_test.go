package protocol

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
)

func TestAModelsFieldsAreBoundedAndCannotPoseAsOurs(t *testing.T) {
	own := BoundFields(map[string]any{"type": "closed", "nan": math.NaN(), "long": strings.Repeat("x", 5000), `a"b`: 1, "seed": 7})
	var got map[string]any
	if err := json.Unmarshal(Encode(ChunkDone{Own: own}), &got); err != nil {
		t.Fatal(err)
	}
	if got["type"] != "chunk_done" || got["seed"] != 7.0 || got[`a"b`] != 1.0 || got["nan"] != nil || got["long"] != nil {
		t.Fatal(got)
	}
}
