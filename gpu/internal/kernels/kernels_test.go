//go:build cuda

package kernels

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/worldtick/worldtick/gpu/internal/nvrtc"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

var usage = regexp.MustCompile(`Function properties for (\w+)\s+(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill loads`)

func TestEveryKernelCompilesWithoutSpill(t *testing.T) {
	ptxas := needs.Program(t, "ptxas")
	compiler, err := nvrtc.Load(newestMajor)
	if err != nil {
		t.Fatal(err)
	}
	for _, capability := range []string{"80", "90"} {
		ptx, err := compile(compiler, "compute_"+capability)
		if err != nil {
			t.Fatal(err)
		}
		checkInstructions(t, ptx)
		path := filepath.Join(t.TempDir(), "all.ptx")
		if err := os.WriteFile(path, []byte(ptx), 0o600); err != nil {
			t.Fatal(err)
		}
		report, err := exec.CommandContext(t.Context(), ptxas, "-v", "-arch=sm_"+capability, "-o", path+".cubin", path).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, report)
		}
		t.Logf("%s", report)
		var compiled []string
		for _, found := range usage.FindAllStringSubmatch(string(report), -1) {
			if compiled = append(compiled, found[1]); !slices.Equal(found[2:], []string{"0", "0", "0"}) {
				t.Errorf("sm_%s: %s", capability, found[0])
			}
		}
		if slices.Sort(compiled); !slices.Equal(compiled, slices.Sorted(slices.Values(Names))) {
			t.Errorf("sm_%s has kernels %v, want %v", capability, compiled, Names)
		}
	}
}

// checkInstructions wants wide memory access where speed counts, and a conversion
// whose arithmetic ptxas may not fuse: that is, with its rounding spelled out.
func checkInstructions(t *testing.T, ptx string) {
	wideLoad := regexp.MustCompile(`ld\.global(\.nc)?\.(v4\.[bu]32|v2\.[bu]64)`)
	fusable := regexp.MustCompile(`\b(fma\.\w+|mad\.\w+|mul|add)\.f32`)
	for _, entry := range strings.Split(ptx, ".entry ")[1:] {
		name, _, _ := strings.Cut(entry, "(")
		converts := strings.HasPrefix(name, "i420_")
		if (converts || name == "store_16") && !wideLoad.MatchString(entry) {
			t.Errorf("%s has no 16-byte load", name)
		}
		if found := fusable.FindString(entry); converts && found != "" {
			t.Errorf("%s has %s", name, found)
		}
	}
}

func TestImageForUnknownCards(t *testing.T) {
	if image, err := Image(newestMajor, 990); err != nil || !strings.Contains(image, ".entry seek(") {
		t.Errorf("a card newer than NVRTC gave %v and %.40q, want PTX", err, image)
	}
	if _, err := Image(newestMajor, 20); err == nil || !strings.Contains(err.Error(), "older CUDA toolkit") {
		t.Errorf("a card older than NVRTC gave %v", err)
	}
}

func TestPrecompiledIsOnlyForItsCardAndDriver(t *testing.T) {
	folder := t.TempDir()
	if err := Precompile(folder, 90); err != nil {
		t.Fatal(err)
	}
	if image, _ := precompiled(folder, newestMajor+1, 90); !strings.HasPrefix(image, "\x7fELF") {
		t.Errorf("a newer driver got %.10q, want machine code", image)
	}
	if _, found := precompiled(folder, newestMajor, 80); found {
		t.Error("another card got the code")
	}
	if _, found := precompiled(folder, nvrtc.OldestMajor-1, 90); found {
		t.Error("an older driver got the code")
	}
}
