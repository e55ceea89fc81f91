//go:build cuda

package gpu_test

import (
	"testing"

	"github.com/worldtick/worldtick/gpu"
	"github.com/worldtick/worldtick/internal/testkit/devicetest"
	"github.com/worldtick/worldtick/internal/testkit/needs"
	"github.com/worldtick/worldtick/internal/tools/conform"
)

func TestReferenceVectors(t *testing.T) {
	on := devicetest.Open(t, gpu.Open)
	for _, name := range []string{"vectors/kvcache.jsonl", "vectors/media.jsonl"} {
		cases, err := conform.Read(needs.Reference(name))
		must(t, err)
		for _, c := range cases {
			if err := c.Run(on); err != nil {
				t.Errorf("%s: %v", c.Place, err)
			}
		}
	}
}
