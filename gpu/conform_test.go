//go:build cuda

package gpu_test

import (
	"testing"

	"github.com/worldtick/worldtick/gpu"
	"github.com/worldtick/worldtick/internal/backend/devicetest"
	"github.com/worldtick/worldtick/internal/conform"
	"github.com/worldtick/worldtick/internal/needs"
)

func TestReferenceVectors(t *testing.T) {
	on := devicetest.Open(t, gpu.Open)
	for _, name := range []string{"vectors/kvcache.jsonl", "vectors/media.jsonl"} {
		cases, err := conform.Read(needs.Shared(t, name))
		must(t, err)
		for _, c := range cases {
			if err := c.Run(on); err != nil {
				t.Errorf("%s: %v", c.Place, err)
			}
		}
	}
}
