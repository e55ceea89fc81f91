package device_test

import (
	"errors"
	"os"
	"testing"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/internal/models/backend"
	"github.com/worldtick/worldtick/internal/testkit/devicetest"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestMain(m *testing.M) {
	needs.Seed()
	os.Exit(m.Run())
}

func TestSuite(t *testing.T) { devicetest.Run(t, backend.CPU) }

func TestCPULimitCountsOnlyLiveMemory(t *testing.T) {
	cpu := device.NewCPU(100)
	first, err := cpu.Alloc(60)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := cpu.Alloc(41); !errors.Is(err, device.ErrOutOfMemory) {
		t.Fatalf("101 bytes of 100 gave %v", err)
	}
	if err := errors.Join(first.Free(), first.Free()); err != nil {
		t.Fatal(err)
	}
	if _, err := cpu.Alloc(100); err != nil || cpu.InUse() != 100 {
		t.Fatalf("got %v with %d bytes in use", err, cpu.InUse())
	}
}
