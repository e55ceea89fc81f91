package tensor_test

import (
	"fmt"
	"math"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/tensor"
	"github.com/worldtick/worldtick/internal/testkit/needs"
)

func TestMain(m *testing.M) {
	needs.Seed()
	os.Exit(m.Run())
}

func Example() {
	matrix := tensor.New(tensor.BFloat16, 2, 3)
	matrix.Set(0.5, 0, 2)
	transposed := tensor.Tensor{DType: matrix.DType, Shape: []int{3, 2}, Strides: []int{1, 3}, Data: matrix.Data}
	fmt.Println(transposed.At(2, 0), transposed.Validate())

	_, err := tensor.FromBytes(tensor.Float32, matrix.Data, 2, 3)
	fmt.Println(err)
	// Output:
	// 0.5 <nil>
	// tensor float32[2 3] needs 24 bytes of data but has 12
}

func TestSpanNeverOverflows(t *testing.T) {
	number := rapid.OneOf(rapid.IntRange(0, 5), rapid.IntRange(1, 5), rapid.Map(rapid.IntRange(0, 62), func(shift int) int { return 1 << shift }))
	rapid.Check(t, func(t *rapid.T) {
		x := tensor.Tensor{DType: tensor.Float32, Shape: rapid.SliceOfN(number, 0, 4).Draw(t, "shape")}
		x.Strides = rapid.SliceOfN(number, len(x.Shape), len(x.Shape)).Draw(t, "strides")
		dense, reach := big.NewInt(4), big.NewInt(4)
		for axis, size := range x.Shape {
			dense.Mul(dense, big.NewInt(int64(max(size, 1))))
			step := new(big.Int).Mul(big.NewInt(int64(max(size-1, 0))), big.NewInt(int64(x.Strides[axis])))
			reach.Add(reach, step.Lsh(step, 2))
		}
		span, err := x.Span()
		if fits := dense.IsInt64() && reach.IsInt64(); fits != (err == nil) {
			t.Fatalf("%v bytes reaching %v gave error %v", dense, reach, err)
		}
		if slices.Contains(x.Shape, 0) {
			reach.SetInt64(0)
		}
		if err == nil && int64(span) != reach.Int64() {
			t.Fatalf("span %d, want %v", span, reach)
		}
	})
}

func TestValidateNamesTheFault(t *testing.T) {
	four := make([]byte, 4)
	for want, x := range map[string]tensor.Tensor{
		"unknown dtype":             {DType: "int64"},
		"negative size on axis 1":   {DType: tensor.Uint8, Shape: []int{1, -4}, Data: four},
		"negative stride on axis 0": {DType: tensor.Uint8, Shape: []int{4}, Strides: []int{-1}, Data: four},
		"one stride for each axis":  {DType: tensor.Uint8, Shape: []int{2, 2}, Strides: []int{1}, Data: four},
		"too large":                 {DType: tensor.Uint8, Shape: []int{1 << 16, 1 << 16, 1 << 16, 1 << 16}},
		"needs 3 bytes":             {DType: tensor.Uint8, Shape: []int{3}, Data: four},
		"needs 5 bytes":             {DType: tensor.Uint8, Shape: []int{3}, Strides: []int{2}, Data: four},
	} {
		if err := x.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestStoreRounds(t *testing.T) {
	infinity, nan := float32(math.Inf(1)), math.Float32frombits(0x7fffffff)
	for _, c := range []struct {
		dtype       tensor.DType
		value, want float32
	}{
		{tensor.BFloat16, 257, 256}, {tensor.BFloat16, 259, 260}, {tensor.BFloat16, -257.01, -258},
		{tensor.BFloat16, math.MaxFloat32, infinity}, {tensor.BFloat16, nan, nan},
		{tensor.Float16, 2049, 2048}, {tensor.Float16, 2051, 2052}, {tensor.Float16, 1e5, infinity},
		{tensor.Uint8, 7.9, 7}, {tensor.Uint8, -3, 0}, {tensor.Uint8, infinity, 255}, {tensor.Uint8, nan, 0},
		{tensor.Float32, 0.1, 0.1},
	} {
		scalar := tensor.New(c.dtype)
		scalar.Set(c.value)
		if got := scalar.At(); fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("%s stores %v as %v, want %v", c.dtype, c.value, got, c.want)
		}
	}
}
