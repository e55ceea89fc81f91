package media_test

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestReferenceVectors(t *testing.T) {
	file, err := os.ReadFile(needs.Reference("vectors/media.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(file) {
		var c struct {
			Name, DType, Layout, Range string
			Shape                      []int
			Data                       []byte
			WantError                  bool `json:"want_error"`
			Want                       struct {
				Shape []int
				Data  []byte
			}
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.Name, func(t *testing.T) {
			source := tensor.Tensor{DType: tensor.DType(c.DType), Shape: c.Shape, Data: c.Data}
			video, err := media.View(source, tensor.Layout(c.Layout), tensor.Range(c.Range))
			if (err != nil) != c.WantError {
				t.Fatalf("error %v, want one: %v", err, c.WantError)
			}
			if err != nil {
				return
			}
			width, height := video.Size()
			if shape := []int{video.Len(), height, width, 3}; !slices.Equal(shape, c.Want.Shape) {
				t.Fatalf("shape %v, want %v", shape, c.Want.Shape)
			}
			got := make([]byte, width*height*3)
			for index := range video.Len() {
				want := c.Want.Data[index*len(got):][:len(got)]
				if err := video.ToRGB(index, got); err != nil || !bytes.Equal(got, want) {
					t.Fatalf("frame %d is %v (%v), want %v", index, got, err, want)
				}
			}
		})
	}
}
