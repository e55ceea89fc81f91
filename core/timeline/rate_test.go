package timeline_test

import (
	"fmt"
	"math/big"
	"os"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/timeline"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestMain(m *testing.M) {
	needs.Seed()
	os.Exit(m.Run())
}

var spellings = map[string]string{
	"16": "16", " 16 FPS ": "16", "016": "16", "7.50": "7.5", "15/2": "7.5", "7.5Hz": "7.5", "12.3": "123/10",
	"30000 / 1001": "30000/1001", "29.97": "30000/1001", "23.976": "24000/1001", "59.94": "60000/1001", "2997/100": "2997/100",
}

func TestParseRate(t *testing.T) {
	for text, want := range spellings {
		if rate, err := timeline.ParseRate(text); err != nil || rate.String() != want {
			t.Errorf("%q: got %v, %v; want %s", text, rate, err, want)
		}
	}
	for _, text := range []string{"", "0", "-16", "1/0", "7,5", "1e3", "0x10", "20000", "9999999999.999999999", "NaN"} {
		if rate, err := timeline.ParseRate(text); err == nil {
			t.Errorf("%q was read as %v", text, rate)
		}
	}
}

func TestDurationIsTheNearestNanosecond(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		den := rapid.Int64Range(1, 100_000).Draw(t, "den")
		rate := timeline.Rate{Num: rapid.Int64Range(den, 1000*den).Draw(t, "num"), Den: den}
		frames := rapid.Int64Range(-1<<32, 1<<32).Draw(t, "frames")
		exact := new(big.Rat).Mul(big.NewRat(frames, rate.Num), big.NewRat(rate.Den*1e9, 1))
		miss := exact.Sub(exact, big.NewRat(int64(rate.Duration(frames)), 1))
		if miss.Abs(miss).Cmp(big.NewRat(1, 2)) > 0 {
			t.Fatalf("off by %v ns", miss)
		}
	})
}

func FuzzParseRate(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rate, err := timeline.ParseRate(text)
		if err != nil {
			return
		}
		if again, err := timeline.ParseRate(rate.String()); err != nil || again != rate || rate.Duration(1) <= 0 {
			t.Fatalf("%q is %v, which reads back as %v, %v", text, rate, again, err)
		}
	})
}

func Example() {
	rate, _ := timeline.ParseRate("29.97")
	fmt.Println(rate, rate.Duration(30000), rate.Ticks(1), timeline.Ticks(time.Second))
	// Output: 30000/1001 16m41s 3003 90000
}
