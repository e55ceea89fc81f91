package media_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/tensor"
)

// Assembly has no bounds checks, so each buffer here ends at a page that faults.
func TestKernelsStayInsideTheirBuffers(t *testing.T) {
	var pages [4][]byte
	for i := range pages {
		size := 2 * os.Getpagesize()
		memory, err := syscall.Mmap(-1, 0, 2*size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
		if err != nil || syscall.Mprotect(memory[size:], syscall.PROT_NONE) != nil {
			t.Fatal("cannot map a guarded buffer:", err)
		}
		t.Cleanup(func() { _ = syscall.Munmap(memory) })
		pages[i] = memory[:size]
	}
	guarded := func(page int, like []byte) []byte { return pages[page][len(pages[page])-len(like):] }
	for width := 1; width <= 100; width++ {
		for _, dtype := range dtypes {
			for layout, shape := range map[tensor.Layout][]int{tensor.CHW: {3, 3, width}, tensor.HWC: {3, width, 3}} {
				source, picture := tensor.New(dtype, shape...), media.NewI420(width, 3)
				source.Data, picture.Y, picture.U, picture.V = guarded(0, source.Data), guarded(1, picture.Y), guarded(2, picture.U), guarded(3, picture.V)
				if err := view(t, source, layout).ToI420(0, picture); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
}
