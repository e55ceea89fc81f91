// Package timeline turns frame indices into times and RTP ticks with exact
// fractions, so that an hour at 29.97 fps ends where it should.
package timeline

import (
	"fmt"
	"math/big"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// TicksPerSecond is the RTP clock rate of video.
const TicksPerSecond = 90_000

// maxTerm bounds a rate's terms, so that their products fit in 64 bits.
const maxTerm = 1_000_000_000

// Rate is Num/Den frames a second. The zero Rate is not valid.
type Rate struct{ Num, Den int64 }

// FPS returns a whole number of frames a second.
func FPS(n int64) Rate { return Rate{n, 1} }

var rateSyntax = regexp.MustCompile(`^(\d{1,10}(\.\d{1,9})?|[1-9]\d{0,9}/[1-9]\d{0,9})$`)

// broadcastRates are the decimals that people write for the NTSC fractions.
var broadcastRates = map[Rate]Rate{
	{2997, 125}: {24000, 1001},
	{1199, 50}:  {24000, 1001},
	{2997, 100}: {30000, 1001},
	{2997, 50}:  {60000, 1001},
	{2997, 25}:  {120000, 1001},
}

// ParseRate reads "16", "7.5" or "30000/1001", with an optional "fps" or "Hz".
// 23.976, 29.97, 59.94 and 119.88 mean the NTSC fractions that they round.
func ParseRate(text string) (Rate, error) {
	number := strings.ToLower(strings.TrimSpace(text))
	number = strings.TrimSuffix(strings.TrimSuffix(number, "fps"), "hz")
	if over, under, isFraction := strings.Cut(number, "/"); isFraction {
		number = strings.TrimSpace(over) + "/" + strings.TrimSpace(under)
	}
	number = strings.TrimSpace(number)
	if !rateSyntax.MatchString(number) {
		return Rate{}, fmt.Errorf("%q is not a frame rate; write it like 16, 7.5 or 30000/1001", text)
	}
	fraction, _ := new(big.Rat).SetString(number)
	rate := Rate{fraction.Num().Int64(), fraction.Denom().Int64()}
	if exact, ok := broadcastRates[rate]; ok && strings.Contains(number, ".") {
		rate = exact
	}
	if !fraction.Num().IsInt64() || !rate.Valid() {
		return Rate{}, fmt.Errorf("frame rate %q must be between 0.001 and 10000, with at most nine digits", text)
	}
	return rate, nil
}

// Valid reports whether the rate is between 0.001 and 10,000 frames a second,
// with terms of at most a billion.
func (r Rate) Valid() bool {
	return r.Num > 0 && r.Den > 0 && r.Num <= maxTerm && r.Den <= maxTerm &&
		r.Num <= 10_000*r.Den && r.Den <= 1000*r.Num
}

// Float returns the rate as a number, for display.
func (r Rate) Float() float64 { return float64(r.Num) / float64(r.Den) }

// Duration returns how long that many frames last, to the nearest nanosecond.
func (r Rate) Duration(frames int64) time.Duration {
	return time.Duration(scale(frames, r.Den*int64(time.Second), r.Num))
}

// Ticks returns how many RTP ticks that many frames last, to the nearest tick.
func (r Rate) Ticks(frames int64) int64 {
	return scale(frames, r.Den*TicksPerSecond, r.Num)
}

// Ticks returns a duration in RTP ticks, to the nearest tick.
func Ticks(d time.Duration) int64 {
	return scale(int64(d), TicksPerSecond, int64(time.Second))
}

// String returns a form that ParseRate reads back.
func (r Rate) String() string {
	if r.Den == 1 {
		return strconv.FormatInt(r.Num, 10)
	}
	if r.Den == 2 || r.Den == 4 {
		return strconv.FormatFloat(r.Float(), 'f', -1, 64)
	}
	return fmt.Sprintf("%d/%d", r.Num, r.Den)
}

// MarshalText implements encoding.TextMarshaler.
func (r Rate) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler with ParseRate.
func (r *Rate) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRate(string(text))
	return err
}

// scale returns value*num/den, rounded, through a 128-bit product.
func scale(value, num, den int64) int64 {
	if value < 0 {
		return -scale(-value, num, den)
	}
	high, low := bits.Mul64(uint64(value), uint64(num))
	low, carry := bits.Add64(low, uint64(den)/2, 0)
	quotient, _ := bits.Div64(high+carry, low, uint64(den))
	return int64(quotient)
}
