package tiny

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nlpodyssey/safetensors"

	"github.com/worldtick/worldtick/core/device"
	"github.com/worldtick/worldtick/core/kvcache"
	"github.com/worldtick/worldtick/core/tensor"
)

// These are the sizes in tiny_network.py. A token is the sum of two fields' embeddings.
const (
	layers      = 3
	width       = 64
	heads       = 4
	chunkTokens = 3
	tickFields  = 2 * chunkTokens
	fieldValues = 24
	epsilon     = 1e-5
)

// network is the weights, and the arrays that one pass works in. Rollouts take turns with it.
type network struct {
	device  device.Device
	weights map[string]device.Array

	ids, embedded, x, normed device.Array
	queries, keys, values    device.Array
	mixed, hidden, change    device.Array
	logits, possible, picks  device.Array
}

func loadNetwork(on device.Device, arena *device.Arena) (*network, error) {
	file, err := assets.ReadFile("assets/tiny.safetensors")
	if err != nil {
		return nil, err
	}
	tensors, err := safetensors.Deserialize(file)
	if err != nil {
		return nil, fmt.Errorf("reading tiny's weights: %w", err)
	}
	weights := make(map[string]device.Array)
	for _, named := range tensors.Tensors() {
		var shape []int
		for _, size := range named.TensorView.Shape() {
			shape = append(shape, int(size))
		}
		data := named.TensorView.Data()
		if strings.HasSuffix(named.Name, "distance_bias") {
			data, shape = biasByAge(data, shape[1]), []int{heads, chunkTokens, shape[1]}
		}
		weights[named.Name] = arena.Upload(data, tensor.Float32, shape...)
	}
	floats := func(rows, columns int) device.Array { return arena.Zeros(tensor.Float32, rows, columns) }
	tokens := func() device.Array { return floats(chunkTokens, width) }
	return &network{
		device: on, weights: weights,
		ids: arena.Zeros(device.Int32, tickFields), embedded: floats(tickFields, width), x: tokens(), normed: tokens(),
		queries: tokens(), keys: tokens(), values: tokens(),
		mixed: tokens(), hidden: floats(chunkTokens, 4*width), change: tokens(),
		logits: floats(tickFields, fieldValues), possible: floats(tickFields, fieldValues),
		picks: arena.Zeros(device.Int32, tickFields),
	}, nil
}

// biasByAge turns a table by distance from the query into device.Attend's, which
// counts for each query from the newest token.
func biasByAge(byDistance []byte, distances int) (byAge []byte) {
	size := tensor.Float32.Size()
	for head := range heads {
		for query := range chunkTokens {
			for age := range distances {
				distance := max(age-(chunkTokens-1-query), 0)
				byAge = append(byAge, byDistance[(head*distances+distance)*size:][:size]...)
			}
		}
	}
	return byAge
}

// pass returns the operations that take ids to picks.
func (n *network) pass(cache *kvcache.Cache) []device.Op {
	ops := []device.Op{
		&device.Embed{Out: n.embedded, IDs: n.ids, Table: n.weights["embedding.weight"]},
		&device.Add{Out: n.x, A: n.embedded.Rows(0, chunkTokens), B: n.embedded.Rows(chunkTokens, chunkTokens)},
	}
	for layer := range layers {
		ops = append(ops, n.block(layer, cache.Layer(layer))...)
	}
	return append(ops,
		&device.RMSNorm{Out: n.normed, In: n.x, Gain: n.weights["norm.weight"], Epsilon: epsilon},
		&device.Linear{Out: n.logits, In: n.normed, Weight: n.weights["head.weight"]},
		&device.Add{Out: n.possible, A: n.logits, B: n.weights["impossible"]},
		&device.ArgMax{Out: n.picks, In: n.possible},
	)
}

func (n *network) block(layer int, cached device.Layer) []device.Op {
	weight := func(name string) device.Array { return n.weights[fmt.Sprintf("blocks.%d.%s", layer, name)] }
	byHead := func(tokens device.Array) device.Array { return tokens.Reshape(chunkTokens, heads, width/heads) }
	qkv := weight("qkv.weight")
	return []device.Op{
		&device.RMSNorm{Out: n.normed, In: n.x, Gain: weight("attention_norm.weight"), Epsilon: epsilon},
		&device.Linear{Out: n.queries, In: n.normed, Weight: qkv.Rows(0, width)},
		&device.Linear{Out: n.keys, In: n.normed, Weight: qkv.Rows(width, width)},
		&device.Linear{Out: n.values, In: n.normed, Weight: qkv.Rows(2*width, width)},
		&device.Store{Into: cached, Keys: byHead(n.keys), Values: byHead(n.values)},
		&device.Attend{Out: byHead(n.mixed), Queries: byHead(n.queries), Over: cached, Causal: true, Bias: weight("distance_bias")},
		&device.Linear{Out: n.change, In: n.mixed, Weight: weight("out.weight")},
		&device.Add{Out: n.x, A: n.x, B: n.change},

		&device.RMSNorm{Out: n.normed, In: n.x, Gain: weight("mlp_norm.weight"), Epsilon: epsilon},
		&device.Linear{Out: n.hidden, In: n.normed, Weight: weight("up.weight"), Bias: weight("up.bias"), Activation: device.ReLU},
		&device.Linear{Out: n.change, In: n.hidden, Weight: weight("down.weight")},
		&device.Add{Out: n.x, A: n.x, B: n.change},
	}
}

// stream is one rollout's cache, with a pass over it that is recorded once.
type stream struct {
	network *network
	cache   *kvcache.Cache
	graph   device.Graph
}

// newStream tells the network its rules, for the only time. They stay in the sink.
func (n *network) newStream(options Options, chosen rules) (*stream, error) {
	cache, err := kvcache.New(n.device, kvcache.Config{
		Sink: options.Sink, Window: options.Window, Layers: layers,
		DType: tensor.Float32, KeyShape: []int{chunkTokens, heads, width / heads},
	})
	if err != nil {
		return nil, err
	}
	graph, err := n.device.Record(n.pass(cache)...)
	if err != nil {
		return nil, errors.Join(err, cache.Close())
	}
	s := &stream{network: n, cache: cache, graph: graph}
	var ids [tickFields]int32
	for rule, choice := range chosen {
		ids[rule] = int32(tickFields*fieldValues + 2*rule + choice)
		ids[chunkTokens+rule] = ids[rule]
	}
	if err := s.feed(ids); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// feed takes each token's first id, and then each token's second.
func (s *stream) feed(ids [tickFields]int32) error {
	if err := errors.Join(s.network.device.Upload(s.network.ids, device.Bytes(ids[:])), s.cache.Begin(s.cache.Ring().Next())); err != nil {
		return err
	}
	return s.graph.Launch()
}

// predict adds a tick to the cache and returns the next.
func (s *stream) predict(pressed key, now state) (state, error) {
	var ids, picks [tickFields]int32
	for field, value := range [tickFields]int{int(pressed), now.paddle, now.x, now.y, now.gem, now.score} {
		ids[field%2*chunkTokens+field/2] = int32(field*fieldValues + value)
	}
	err := s.feed(ids)
	if err == nil {
		err = s.network.device.Download(device.Bytes(picks[:]), s.network.picks)
	}
	return state{int(picks[1]), int(picks[2]), int(picks[3]), int(picks[4]), int(picks[5])}, err
}

func (s *stream) close() error { return errors.Join(s.graph.Free(), s.cache.Close()) }
