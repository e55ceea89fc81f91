package scenario

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
)

// Percent is a share from 0 to 100, written like 3%.
type Percent float64

// Fraction returns the share from 0 to 1.
func (p Percent) Fraction() float64 { return float64(p) / 100 }

func (p Percent) String() string { return strconv.FormatFloat(float64(p), 'f', -1, 64) + "%" }

// MarshalText implements encoding.TextMarshaler.
func (p Percent) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads "3%" or "3 %". With no sign 0.5 could be half or a
// two-hundredth, so only 0 may go without.
func (p *Percent) UnmarshalText(text []byte) error {
	digits, hasSign := strings.CutSuffix(strictyaml.Squeeze(string(text)), "%")
	number, err := strictyaml.ParseNumber(digits)
	switch {
	case err != nil || number < 0 || number > 100:
		return fmt.Errorf("%.64q is not a share from 0%% to 100%%; write it like 3%% or 0.5%%", text)
	case !hasSign && number != 0:
		return fmt.Errorf("%s has no %% sign; write a percentage, like %[1]s%%", digits)
	}
	*p = Percent(math.Abs(number))
	return nil
}

// Bitrate is in bits a second, written like 4Mbit.
type Bitrate int64

const maxBitrate = 1e12

var (
	bitrateSyntax = regexp.MustCompile(`^([\d._]+)(?i:([kmg]?)(bits?(?:/s|/sec|ps)?|bps|b/s))$`)
	bitrateScales = map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9}
)

func (b Bitrate) String() string {
	for _, prefix := range []string{"G", "M", "k"} {
		if scale := bitrateScales[strings.ToLower(prefix)]; float64(b) >= scale {
			return strconv.FormatFloat(float64(b)/scale, 'f', -1, 64) + prefix + "bit"
		}
	}
	return fmt.Sprintf("%dbit", int64(b))
}

// MarshalText implements encoding.TextMarshaler.
func (b Bitrate) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText reads "4Mbit", "4 Mbps" or "800 kbit/s".
func (b *Bitrate) UnmarshalText(text []byte) error {
	parts := bitrateSyntax.FindStringSubmatch(strictyaml.Squeeze(string(text)))
	if parts == nil {
		return fmt.Errorf("%.64q is not a bit rate; write it with a unit, like 800kbit or 4Mbit", text)
	}
	if unit := parts[3]; unit == "Bps" || strings.HasPrefix(unit, "B/") {
		return fmt.Errorf("%.64q may mean bytes; write bits, like 800kbit or 4Mbit", text)
	}
	number, err := strictyaml.ParseNumber(parts[1])
	if number *= bitrateScales[strings.ToLower(parts[2])]; err != nil || number > maxBitrate {
		return fmt.Errorf("%.64q is not a bit rate of at most %v", text, Bitrate(maxBitrate))
	}
	*b = Bitrate(math.Round(number))
	return nil
}
