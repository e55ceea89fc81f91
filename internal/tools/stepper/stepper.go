// Package stepper steps a model on request, as fast as it goes, for Python's worldtick.Env.
//
// A request is one JSON object. An answer is a line of JSON, then its frames as
// RGB, and then its sound as little-endian float32.
package stepper

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/core/media"
	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/host"
	"github.com/worldtick/worldtick/internal/tools/starttext"
)

// request makes one step, of a new rollout if Start is set.
type request struct {
	Start *struct {
		Seed   uint64            `json:"seed"`
		Inputs map[string]string `json:"inputs"`
	} `json:"start"`
	// Keys are down, and Events happen, from the step's first frame.
	Keys   []string      `json:"keys"`
	Events []input.Event `json:"events"`
}

type answer struct {
	Frames   int            `json:"frames"`
	Samples  int            `json:"samples"`
	Fields   map[string]any `json:"fields"`
	Complete bool           `json:"complete"`
	Error    string         `json:"error,omitempty"`
	// Refused means that the request was at fault.
	Refused bool `json:"refused,omitempty"`

	pixels []byte
	audio  []float32
}

type refusal struct{ error }

type stepper struct {
	host   *host.Host
	info   *model.Info
	player *host.Player
}

// Serve loads the host's model, and answers requests until they end. The first answer is the load's.
func Serve(ctx context.Context, h *host.Host, requests io.Reader, answers io.Writer) error {
	s, out := &stepper{host: h}, bufio.NewWriter(answers)
	var err error
	if s.info, err = h.Describe(ctx, host.AllDevices...); err == nil {
		err = h.Load(ctx)
	}
	if err = errors.Join(err, write(out, &answer{}, err)); err != nil {
		return err
	}
	decoder := json.NewDecoder(requests)
	decoder.UseNumber()
	var pixels []byte
	for {
		var r request
		if err := decoder.Decode(&r); errors.Is(err, io.EOF) {
			return s.end(ctx)
		} else if err != nil {
			return err
		}
		a := &answer{pixels: pixels[:0]}
		if err := write(out, a, s.step(ctx, &r, a)); err != nil {
			return err
		}
		pixels = a.pixels
	}
}

func write(out *bufio.Writer, a *answer, failure error) error {
	if failure != nil {
		_, refused := errors.AsType[refusal](failure)
		a = &answer{Error: failure.Error(), Refused: refused}
	}
	err := json.NewEncoder(out).Encode(a)
	_, _ = out.Write(a.pixels) // Flush reports its error.
	return errors.Join(err, binary.Write(out, binary.LittleEndian, a.audio), out.Flush())
}

func (s *stepper) step(ctx context.Context, r *request, a *answer) error {
	if r.Start != nil {
		if err := s.start(ctx, r.Start.Seed, r.Start.Inputs); err != nil {
			return err
		}
	}
	if s.player == nil {
		return errors.New("there is no rollout; call reset")
	}
	if a.Complete = s.player.Shape().Complete; a.Complete {
		return nil
	}
	if err := s.push(r); err != nil {
		return refusal{err}
	}
	size := s.info.Width * s.info.Height * 3
	result, err := s.player.Step(ctx, func(frames media.Frames) error {
		for index := range frames.Len() {
			a.pixels = slices.Grow(a.pixels, size)[:len(a.pixels)+size]
			if err := media.ToRGB(frames, index, a.pixels[len(a.pixels)-size:]); err != nil {
				return err
			}
		}
		return nil
	})
	if model.IsFatal(err) {
		return errors.Join(err, s.end(ctx))
	}
	a.Frames, a.Fields, a.Complete = len(a.pixels)/size, result.Fields, s.player.Shape().Complete
	a.Samples, a.audio = len(result.Audio), result.Audio
	return err
}

func (s *stepper) start(ctx context.Context, seed uint64, texts map[string]string) (err error) {
	inputs := map[string]model.Value{}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if err := starttext.Set(inputs, s.info, name, texts[name], "."); err != nil {
			return refusal{err}
		}
	}
	if _, err := s.info.ResolveInputs(inputs); err != nil {
		return refusal{err}
	}
	if err := s.end(ctx); err != nil {
		return err
	}
	s.player, err = s.host.Play(ctx, s.info, inputs, seed, input.Options{})
	return err
}

// push gives the pipeline all of a request, or none of it.
func (s *stepper) push(r *request) error {
	events, held := r.Events, s.player.Input.Held()
	for _, event := range events {
		if _, err := s.player.Spec.CheckEvent(event); err != nil {
			return err
		}
	}
	for _, key := range held {
		if !slices.Contains(r.Keys, key) {
			events = append(events, input.Event{Kind: input.KeyUp, Key: key})
		}
	}
	for _, key := range r.Keys {
		if !slices.Contains(held, key) {
			events = append(events, input.Event{Kind: input.KeyDown, Key: key})
		}
	}
	for _, event := range events {
		event.At = s.player.Time()
		if err := s.player.Input.Push(event); err != nil {
			return err
		}
	}
	return nil
}

func (s *stepper) end(ctx context.Context) error {
	player := s.player
	if s.player = nil; player == nil {
		return nil
	}
	return player.Close(ctx)
}
