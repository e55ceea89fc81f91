package devicetest

import (
	"math"
	"slices"

	"pgregory.net/rapid"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/kvcache"
	"github.com/worldtick/worldtick/core/tensor"
)

func cacheConfig(sink, window int, dtype tensor.DType, axis int, shape ...int) kvcache.Config {
	return kvcache.Config{Sink: sink, Window: window, DType: dtype, Axis: axis, KeyShape: shape}
}

func (b *bench) cache(config kvcache.Config) *kvcache.Cache {
	b.Helper()
	cache, err := kvcache.New(b.device, config)
	b.must(err)
	return cache
}

// Visible is the rule itself: the first sink tokens, then the newest window of the rest.
func Visible[T any](all []T, sink, window int) []T {
	sink = min(sink, len(all))
	return slices.Concat(all[:sink], all[max(sink, len(all)-window):])
}

// history is everything written to one array of a cache: a list of tokens for
// each index of the axes before the sequence axis.
type history[T any] [][][]T

func (h *history[T]) add(data []T, shape []int, axis int) {
	outer := 1
	for _, size := range shape[:axis] {
		outer *= size
	}
	if *h == nil {
		*h = make(history[T], outer)
	}
	for i, tokens := range slices.Collect(slices.Chunk(data, len(data)/outer)) {
		(*h)[i] = slices.AppendSeq((*h)[i], slices.Chunk(tokens, len(tokens)/shape[axis]))
	}
}

func (h history[T]) dropLatest(tokens int) {
	for i := range h {
		h[i] = h[i][:len(h[i])-tokens]
	}
}

// cacheTrial has keys and values alternating in each of its lists.
type cacheTrial struct {
	*bench
	config  kvcache.Config
	axis    int
	cache   *kvcache.Cache
	chunks  []device.Array
	written []history[byte]
	graph   device.Graph
}

func drawCacheConfig(t *rapid.T) (config kvcache.Config, axis int) {
	config.Sink = rapid.IntRange(0, 9).Draw(t, "sink")
	config.Window = rapid.IntRange(max(1-config.Sink, 0), 13).Draw(t, "window")
	config.Layers = size(t, "layers", 3)
	config.DType = oneOf(t, "dtype", tensor.Uint8, tensor.BFloat16, tensor.Float32)
	config.KeyShape = rapid.SliceOfN(rapid.IntRange(1, 4), 1, 4).Draw(t, "shape")
	rank := len(config.KeyShape)
	config.ValueShape = append(slices.Clone(config.KeyShape[:rank-1]), size(t, "value width", 8))
	config.Axis = rapid.IntRange(-rank, rank-1).Draw(t, "axis")
	axis = (config.Axis + rank) % rank
	config.KeyShape[axis] = size(t, "chunk", config.Sink+config.Window)
	config.ValueShape[axis] = config.KeyShape[axis]
	return config, axis
}

// cacheFollowsAList appends, rewrites, resets and prefills, by plain writes and by one graph.
func cacheFollowsAList(t *rapid.T, b *bench) {
	trial := cacheTrial{bench: b}
	trial.config, trial.axis = drawCacheConfig(t)
	trial.cache = b.cache(trial.config)
	defer func() { b.must(trial.cache.Close()) }()
	trial.chunks = trial.arrays(trial.config.KeyShape[trial.axis])
	trial.written = make([]history[byte], len(trial.chunks))
	var ops []device.Op
	for i := range trial.config.Layers {
		ops = append(ops, &device.Store{Into: trial.cache.Layer(i), Keys: trial.chunks[2*i], Values: trial.chunks[2*i+1]})
	}
	var err error
	trial.graph, err = b.device.Record(ops...)
	b.must(err)
	defer func() { b.must(trial.graph.Free()) }()
	for range size(t, "steps", 14) {
		trial.act(oneOf(t, "action", "append", "append", "append", "append", "append", "rewrite", "skip", "reset", "prefill"))
		trial.check()
	}
}

func (c *cacheTrial) arrays(tokens int) (arrays []device.Array) {
	for _, shape := range slices.Repeat([][]int{c.config.KeyShape, c.config.ValueShape}, c.config.Layers) {
		shape = slices.Clone(shape)
		shape[c.axis] = tokens
		// Some start a few elements into their memory, off the alignment that wide copies need.
		count, skipped := device.Array{Shape: shape}.Len(), c.random.IntN(2)*c.random.IntN(5)
		arrays = append(arrays, c.zeros(c.config.DType, skipped+count).Rows(skipped, count).Reshape(shape...))
	}
	return arrays
}

func (c *cacheTrial) fill(arrays []device.Array) {
	for i, array := range arrays {
		data := c.noise(array.Bytes())
		c.must(c.device.Upload(array, data))
		c.written[i].add(data, array.Shape, c.axis)
	}
}

func (c *cacheTrial) act(action string) {
	next := c.cache.Ring().Next()
	switch {
	case action == "skip":
		c.refused(c.cache.Begin(next+1), "chunk")
	case action == "reset":
		c.must(c.cache.Reset())
		clear(c.written)
	case action == "prefill":
		c.prefill(1 + c.random.IntN(2*c.cache.Ring().Capacity()))
	case action == "rewrite" && next > 0:
		for _, written := range c.written {
			written.dropLatest(c.config.KeyShape[c.axis])
		}
		c.write(next - 1)
	default:
		c.write(next)
	}
}

func (c *cacheTrial) prefill(tokens int) {
	clear(c.written)
	arrays := c.arrays(tokens)
	c.fill(arrays)
	var keys, values []device.Array
	for pair := range slices.Chunk(arrays, 2) {
		keys, values = append(keys, pair[0]), append(values, pair[1])
	}
	c.must(c.cache.Prefill(keys, values))
}

func (c *cacheTrial) write(index int) {
	c.fill(c.chunks)
	c.must(c.cache.Begin(index))
	if c.random.IntN(2) == 0 {
		c.must(c.graph.Launch())
		return
	}
	for layer := range c.config.Layers {
		c.must(c.cache.Write(layer, c.chunks[2*layer], c.chunks[2*layer+1]))
	}
}

func (c *cacheTrial) check() {
	for layer := range c.config.Layers {
		keys, values, err := c.cache.Read(layer)
		c.must(err)
		for i, got := range []tensor.Tensor{keys, values} {
			var want []byte
			for _, tokens := range c.written[2*layer+i] {
				want = append(want, slices.Concat(Visible(tokens, c.config.Sink, c.config.Window)...)...)
			}
			c.must(got.Validate())
			c.same("the visible tokens", got.Data, want)
		}
	}
}

// sinkSurvives has the sizes at which a cache that rolls by copying overwrites its sink.
func sinkSurvives(b *bench) {
	cache := b.cache(cacheConfig(4, 1, tensor.Uint8, 0, 3))
	defer func() { b.must(cache.Close()) }()
	for index, step := range [][2]string{{"abc", "abc"}, {"def", "abcdf"}, {"ghi", "abcdi"}} {
		chunk := b.upload([]byte(step[0]), tensor.Uint8, 3)
		b.must(cache.Begin(index))
		b.must(cache.Write(0, chunk, chunk))
		keys, _, err := cache.Read(0)
		b.must(err)
		b.same("the keys", keys.Data, []byte(step[1]))
	}
}

// attend replays one graph of Store and Attend through several rolls.
func attend(t *rapid.T, b *bench) {
	dtype, axis := oneOf(t, "dtype", tensor.Float32, tensor.BFloat16), rapid.IntRange(0, 1).Draw(t, "axis")
	sink, window, heads := rapid.IntRange(0, 5).Draw(t, "sink"), size(t, "window", 45), size(t, "heads", 2)
	chunk, queries := size(t, "chunk", min(sink+window, 20)), size(t, "queries", 10)
	keyWidth := oneOf(t, "key width", 1, 5, 16, 33, device.MaxHeadWidth)
	valueWidth := oneOf(t, "value width", 1, 7, 16, 40, device.MaxHeadWidth)
	shape := func(tokens, width int) []int { return slices.Insert([]int{heads, width}, axis, tokens) }
	config := cacheConfig(sink, window, dtype, axis, shape(chunk, keyWidth)...)
	config.ValueShape = shape(chunk, valueWidth)
	cache := b.cache(config)
	defer func() { b.must(cache.Close()) }()

	store := device.Store{Into: cache.Layer(0), Keys: b.zeros(dtype, config.KeyShape...), Values: b.zeros(dtype, config.ValueShape...)}
	oracle := attentionOracle{sink: sink, window: window, heads: heads, op: device.Attend{
		Out: b.zeros(dtype, shape(queries, valueWidth)...), Over: cache.Layer(0),
		Causal: rapid.Bool().Draw(t, "causal"), Scale: oneOf[float32](t, "scale", 0, 0.5),
	}}
	oracle.op.Queries, oracle.queries = b.normal(dtype, shape(queries, keyWidth)...)
	if rapid.Bool().Draw(t, "bias") {
		oracle.op.Bias, oracle.bias = b.normal(tensor.Float32, heads, queries, size(t, "ages", 50))
	}
	graph, err := b.device.Record(&store, &oracle.op)
	b.must(err)
	defer func() { b.must(graph.Free()) }()
	for index := range size(t, "steps", 5) {
		keys, keyNumbers := b.normal(dtype, config.KeyShape...)
		values, valueNumbers := b.normal(dtype, config.ValueShape...)
		oracle.keys.add(keyNumbers, keys.Shape, axis)
		oracle.values.add(valueNumbers, values.Shape, axis)
		b.run(&device.Copy{Out: store.Keys, In: keys}, &device.Copy{Out: store.Values, In: values})
		b.must(cache.Begin(index))
		b.must(graph.Launch())
		b.near(oracle.op.Out, oracle.all())
	}
}

// attentionOracle is the textbook softmax, for [tokens, heads, width] or [heads, tokens, width].
type attentionOracle struct {
	op                  device.Attend
	sink, window, heads int
	queries, bias       []float64
	keys, values        history[float64]
}

func (o *attentionOracle) all() (out []float64) {
	count := o.op.Queries.Shape[o.op.Over.Axis]
	for row, query := range slices.Collect(slices.Chunk(o.queries, o.op.Queries.Shape[2])) {
		if o.op.Over.Axis == 0 {
			out = append(out, o.one(query, row%o.heads, row/o.heads, count)...)
		} else {
			out = append(out, o.one(query, row/count, row%count, count)...)
		}
	}
	return out
}

func (o *attentionOracle) visible(written history[float64], head int) [][]float64 {
	if o.op.Over.Axis == 1 {
		return Visible(written[head], o.sink, o.window)
	}
	tokens := Visible(written[0], o.sink, o.window)
	for i, token := range tokens {
		tokens[i] = token[head*len(token)/o.heads:][:len(token)/o.heads]
	}
	return tokens
}

func (o *attentionOracle) one(query []float64, head, index, count int) []float64 {
	keys, values := o.visible(o.keys, head), o.visible(o.values, head)
	scale := float64(o.op.Scale)
	if scale == 0 {
		scale = 1 / math.Sqrt(float64(len(query)))
	}
	out, total := make([]float64, len(values[0])), math.SmallestNonzeroFloat64
	for i, key := range keys {
		age, score := len(keys)-1-i, dot(query, key)*scale
		if o.op.Causal && age < count-1-index {
			continue
		}
		if ages := len(o.bias) / o.heads / count; ages > 0 {
			score += o.bias[(head*count+index)*ages+min(age, ages-1)]
		}
		total += math.Exp(score)
		for j, value := range values[i] {
			out[j] += math.Exp(score) * value
		}
	}
	for j := range out {
		out[j] /= total
	}
	return out
}

// attentionDoesNotAge repeats one chunk far past the window and the bias table,
// with scores that would overflow a softmax that does not rescale.
func attentionDoesNotAge(b *bench) {
	cache := b.cache(cacheConfig(3, 10, tensor.Float32, 0, 3, 8))
	defer func() { b.must(cache.Close()) }()
	chunk, _ := b.normal(tensor.Float32, 3, 8)
	bias, _ := b.normal(tensor.Float32, 1, 3, 13)
	out := b.zeros(tensor.Float32, 3, 8)
	var early []float64
	for index := range 2000 {
		b.must(cache.Begin(index))
		b.must(cache.Write(0, chunk, chunk))
		if index == 5 || index == 1999 {
			b.run(&device.Attend{Out: out, Queries: chunk, Over: cache.Layer(0), Bias: bias, Scale: 100})
		}
		if index == 5 {
			early = numbers(tensor.Float32, b.download(out))
		}
	}
	b.near(out, early)
}

// wildCursor must not take a device outside its arrays.
func wildCursor(b *bench) {
	cache := b.cache(cacheConfig(0, 4, tensor.Float32, 0, 2, 4))
	defer func() { b.must(cache.Close()) }()
	layer := cache.Layer(0)
	chunk, _ := b.normal(tensor.Float32, 2, 4)
	out, _ := b.normal(tensor.Float32, 2, 4)
	wild := []int32{3, 2, 0, -1, 1, 0, 0, 2, 1, 3, 2, -1, 1, math.MaxInt32, math.MaxInt32}
	b.must(b.device.Upload(layer.Cursor, device.Bytes(wild)))
	b.run(&device.Store{Into: layer, Keys: chunk, Values: chunk}, &device.Attend{Out: out, Queries: chunk, Over: layer})
	b.near(layer.Keys, make([]float64, 16))
	b.near(out, make([]float64, 8))
}
