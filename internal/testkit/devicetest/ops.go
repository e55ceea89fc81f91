package devicetest

import (
	"math"
	"slices"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/tensor"
)

func copies(t *rapid.T, b *bench) {
	count := size(t, "count", 600)
	values := make([]float32, count)
	for i := range values {
		// Half of these lie exactly between two bfloat16 numbers.
		values[i] = math.Float32frombits(b.random.Uint32()&^uint32(i%2*0xffff) | uint32(i%2*0x8000))
	}
	in := b.upload(device.Bytes(values), tensor.Float32, count)
	narrow, wide, twin := b.zeros(tensor.BFloat16, count), b.zeros(tensor.Float32, count), b.zeros(tensor.Float32, count)
	b.run(&device.Copy{Out: narrow, In: in}, &device.Copy{Out: wide, In: narrow}, &device.Copy{Out: twin, In: in})
	b.same("the copy", b.download(twin), device.Bytes(values))
	rounded := make([]byte, 2)
	for i, got := range numbers(tensor.Float32, b.download(wide)) {
		tensor.BFloat16.Store(rounded, values[i])
		if want := float64(tensor.BFloat16.Load(rounded)); got != want && (!math.IsNaN(got) || !math.IsNaN(want)) {
			t.Fatalf("%v became %v, want %v", values[i], got, want)
		}
	}
}

func embed(t *rapid.T, b *bench) {
	rows, width := size(t, "rows", 9), size(t, "width", 70)
	ids := rapid.SliceOfN(rapid.Int32Range(-2, int32(rows)+1), 1, 9).Draw(t, "ids")
	table, values := b.normal(tensor.Float32, rows, width)
	out, _ := b.normal(tensor.Float32, len(ids), width)
	b.run(&device.Embed{Out: out, IDs: b.upload(device.Bytes(ids), device.Int32, len(ids)), Table: table})
	want := make([]float64, len(ids)*width)
	for i, id := range ids {
		if id >= 0 && int(id) < rows {
			copy(want[i*width:], values[int(id)*width:][:width])
		}
	}
	b.near(out, want)
}

// output is the input itself half of the time.
func (b *bench) output(t *rapid.T, in device.Array) device.Array {
	if rapid.Bool().Draw(t, "in place") {
		return in
	}
	return b.zeros(in.DType, in.Shape...)
}

func add(t *rapid.T, b *bench) {
	rows, width := size(t, "rows", 5), size(t, "width", 200)
	first, want := b.normal(tensor.Float32, rows, width)
	second, added := b.normal(tensor.Float32, oneOf(t, "rows of B", 1, rows), width)
	out := b.output(t, first)
	b.run(&device.Add{Out: out, A: first, B: second})
	for i := range want {
		want[i] += added[i%len(added)]
	}
	b.near(out, want)
}

func rmsNorm(t *rapid.T, b *bench) {
	const epsilon = 0.125
	width := size(t, "width", 200)
	in, want := b.normal(tensor.Float32, size(t, "rows", 20), width)
	gain, gains := b.normal(tensor.Float32, width)
	out := b.output(t, in)
	b.run(&device.RMSNorm{Out: out, In: in, Gain: gain, Epsilon: epsilon})
	for row := range slices.Chunk(want, width) {
		root := math.Sqrt(dot(row, row)/float64(width) + epsilon)
		for i := range row {
			row[i] *= gains[i] / root
		}
	}
	b.near(out, want)
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

func linear(t *rapid.T, b *bench) {
	rows, inputs, outputs := size(t, "rows", 5), size(t, "inputs", 100), size(t, "outputs", 40)
	in, values := b.normal(tensor.Float32, rows, inputs)
	weight, weights := b.normal(tensor.Float32, outputs, inputs)
	op := device.Linear{Out: b.zeros(tensor.Float32, rows, outputs), In: in, Weight: weight}
	op.Activation = oneOf(t, "activation", device.Identity, device.ReLU, device.GELU)
	biases := make([]float64, outputs)
	if rapid.Bool().Draw(t, "bias") {
		op.Bias, biases = b.normal(tensor.Float32, outputs)
	}
	b.run(&op)
	want := make([]float64, rows*outputs)
	for i := range want {
		x := dot(values[i/outputs*inputs:][:inputs], weights[i%outputs*inputs:]) + biases[i%outputs]
		want[i] = [...]float64{x, max(x, 0), x * math.Erfc(-x/math.Sqrt2) / 2}[op.Activation]
	}
	b.near(op.Out, want)
}

func argMax(t *rapid.T, b *bench) {
	rows, width := size(t, "rows", 20), size(t, "width", 100)
	lowest := float32(math.Inf(-1))
	choices := []float32{float32(math.NaN()), lowest, -1, 0, 2, -lowest}[:size(t, "choices", 6)]
	values, want := make([]float32, rows*width), make([]int32, rows)
	for row := range rows {
		ranks := make([]int, width)
		for i := range ranks {
			choice := b.random.IntN(len(choices))
			values[row*width+i], ranks[i] = choices[choice], max(choice, 1)
		}
		want[row] = int32(slices.Index(ranks, slices.Max(ranks)))
	}
	out := b.zeros(device.Int32, rows)
	b.run(&device.ArgMax{Out: out, In: b.upload(device.Bytes(values), tensor.Float32, rows, width)})
	b.same("the ids", b.download(out), device.Bytes(want))
}

func paint(t *rapid.T, b *bench) {
	count, height, width, perFrame := size(t, "frames", 2), size(t, "height", 30), size(t, "width", 80), size(t, "sprites", 70)
	sheetHeight, sheetWidth := size(t, "sheet height", 20), size(t, "sheet width", 50)
	background, sheet := b.noise(height*width*3), b.noise(sheetHeight*sheetWidth*4)
	sprites := make([]int32, count*perFrame*device.SpriteLen)
	for i := range sprites {
		reach := [...]int{sheetWidth, sheetHeight, sheetWidth, sheetHeight, width, height}[i%device.SpriteLen]
		sprites[i] = int32(b.random.IntN(reach+8) - 4)
		if b.random.IntN(50) == 0 {
			sprites[i] = [...]int32{math.MinInt32, math.MaxInt32}[b.random.IntN(2)]
		}
	}
	op := device.Paint{
		Out:        b.zeros(tensor.Uint8, count, height, width, 3),
		Background: b.upload(background, tensor.Uint8, height, width, 3),
		Sheet:      b.upload(sheet, tensor.Uint8, sheetHeight, sheetWidth, 4),
		Sprites:    b.upload(device.Bytes(sprites), device.Int32, count, perFrame, device.SpriteLen),
	}
	b.run(&op)
	want := slices.Repeat(background, count)
	for i := range want {
		frame, y, x := i/len(background), i/3/width%height, i/3%width
		for s := range slices.Chunk(sprites[frame*perFrame*device.SpriteLen:][:perFrame*device.SpriteLen], device.SpriteLen) {
			dx, dy := x-int(s[4]), y-int(s[5])
			u, v := int(s[0])+dx, int(s[1])+dy
			if min(dx, dy, u, v) >= 0 && dx < int(s[2]) && dy < int(s[3]) && u < sheetWidth && v < sheetHeight {
				over := sheet[(v*sheetWidth+u)*4:]
				want[i] = byte((int(over[i%3])*int(over[3]) + int(want[i])*(255-int(over[3])) + 127) / 255)
			}
		}
	}
	b.same("the frames", b.download(op.Out), want)
}

// longArrays has more elements and rows than a GPU starts threads for.
func longArrays(b *bench) {
	const rows = 70_000
	in, want := b.normal(tensor.Float32, rows, 20)
	b.run(&device.Add{Out: in, A: in, B: in})
	for i := range want {
		want[i] *= 2
	}
	b.near(in, want)

	cache := b.cache(cacheConfig(0, 2, tensor.Uint8, 1, rows, 1))
	defer func() { b.must(cache.Close()) }()
	tokens := b.noise(rows)
	chunk := b.upload(tokens, tensor.Uint8, rows, 1)
	b.must(cache.Begin(0))
	b.must(cache.Write(0, chunk, chunk))
	keys, _, err := cache.Read(0)
	b.must(err)
	b.same("the keys", keys.Data, tokens)
}

// manyHeads has more heads than a GPU starts blocks for. With one token in
// sight, attention gives that token's values.
func manyHeads(b *bench) {
	cache := b.cache(cacheConfig(0, 2, tensor.Float32, 0, 1, 4200, 2))
	defer func() { b.must(cache.Close()) }()
	chunk, want := b.normal(tensor.Float32, 1, 4200, 2)
	out := b.zeros(tensor.Float32, chunk.Shape...)
	b.must(cache.Begin(0))
	b.must(cache.Write(0, chunk, chunk))
	b.run(&device.Attend{Out: out, Queries: chunk, Over: cache.Layer(0)})
	b.near(out, want)
}
