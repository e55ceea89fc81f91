package ws

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtick/worldtick/internal/stream/codec/decode"
)

const hello = `{"type":"hello"}`

func TestAPlayerGetsEverythingUpToAnOrderlyEnd(t *testing.T) {
	virtually(t, func(r *rig) {
		c := r.dial(`{"type":"hello","files":[{"size":3},{"size":2}]}`, []byte("ab"), []byte{}, []byte("cde"), `{"type":"set","name":"ack"}`)
		r.play(10)
		c.send(`{"type": "keyframe"}`)
		synctest.Wait()
		r.play(5)
		r.playOne()
		r.transport.Send([]byte(`{"type":"closed"}`))
		r.transport.Close()
		time.Sleep(time.Second)
		if got := r.seen(); !slices.Equal(got, []string{"opened", `{"type":"set","name":"ack"}`, "lost"}) {
			t.Errorf("the session saw %q", got)
		}
		const want = "[map[files:abcde type:answer] map[type:early] map[audio:map[channels:1 codec:opus rate:48000] type:format " +
			"video:map[codec:avc1.42e01f fps:16 height:48 width:64]] map[type:closed]]"
		if got := fmt.Sprint(c.texts); got != want || websocket.CloseStatus(c.ended) != websocket.StatusNormalClosure {
			t.Errorf("got %s, and then %v", got, c.ended)
		}
		if frames, sounds := len(c.of(Frame)), len(c.of(Sound)); frames != 16 || sounds != 49 || !slices.Equal(c.keyframes(), []uint32{1, 11}) {
			t.Errorf("%d frames, keyframes %v, %d packets of sound", frames, c.keyframes(), sounds)
		}
		decoder, _ := decode.New()
		defer decoder.Close()
		for _, frame := range c.of(Frame) {
			if _, err := decoder.Decode(frame.payload); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestBadHellosAreRefusedByName(t *testing.T) {
	const upload = `{"type":"hello","files":[{"size":3}]}`
	for want, messages := range map[string][]any{
		"binary":                  {[]byte(hello)},
		"not a JSON object":       {"hello"},
		`must be "hello"`:         {`{"type":"offer"}`},
		"watch cannot be a JSON":  {`{"type":"hello","watch":1}`},
		"has the size -1":         {`{"type":"hello","files":[{"size":-1}]}`},
		"limit is 200 bytes":      {`{"type":"hello","token":"` + strings.Repeat("x", 300) + `"}`},
		"2 bytes of files":        {upload, []byte("a"), "text"},
		"more bytes came":         {upload, []byte("abcd")},
		"deadline":                {},
		"deadline exceeded":       {upload, []byte("a")},
		"no such session is play": {`{"type":"hello","watch":""}`},
	} {
		virtually(t, func(r *rig) {
			c := r.dial(messages...)
			time.Sleep(10 * time.Second)
			if events := r.seen(); len(c.texts) != 1 || !strings.Contains(fmt.Sprint(c.texts[0]["error"]), want) || c.ended == nil || events != nil {
				t.Errorf("want %q; got %v, and the session saw %v", want, c.texts, events)
			}
		})
	}
}

func TestFramesWaitForAcknowledgements(t *testing.T) {
	virtually(t, func(r *rig) {
		c := r.dial(hello)
		r.play(8)
		c.silent.Store(true)
		c.ack(c.last + 1000) // of nothing that was sent
		r.play(80)
		if frames, sounds := len(c.of(Frame)), len(c.of(Sound)); frames > 8+5 || sounds > 25+30 {
			t.Errorf("%d frames and %d packets of sound went into a silent path", frames, sounds)
		}
		c.silent.Store(false)
		c.ack(c.last)
		synctest.Wait()
		before := len(c.of(Frame))
		if r.play(8); len(c.of(Frame)) != before+8 || len(c.keyframes()) != 1 {
			t.Errorf("%d frames came afterwards, with keyframes %v", len(c.of(Frame))-before, c.keyframes())
		}
		c.silent.Store(true)
		time.Sleep(35 * time.Second)
		if !slices.Contains(r.seen(), "lost") {
			t.Error("a client that acknowledges nothing is still connected")
		}
	})
}

func TestASlowSpectatorCostsThePlayerNothingAndLearnsTheEnd(t *testing.T) {
	virtually(t, func(r *rig) {
		player := r.dial(hello)
		r.play(10)
		spectator := r.dial(`{"type":"hello","watch":""}`, `{"type":"disconnect"}`)
		r.play(10)
		spectator.silent.Store(true)
		r.play(60)
		spectator.silent.Store(false)
		r.play(60)
		close(r.done)
		time.Sleep(time.Second)
		if r.seen(); len(player.of(Frame)) != 140 || len(r.events) != 1 {
			t.Errorf("the player got %d frames, and the session saw %q", len(player.of(Frame)), r.events)
		}
		frames := spectator.of(Frame)
		for i, frame := range frames {
			if !frame.Keyframe && (i == 0 || frame.Ticks != frames[i-1].Ticks+frameTicks) {
				t.Errorf("frame %d follows a gap, and is no keyframe", frame.Ticks/frameTicks)
			}
		}
		if last := spectator.texts[len(spectator.texts)-1]; len(spectator.keyframes()) != 2 || len(spectator.of(Sound)) == 0 || last["reason"] != "model_failed" {
			t.Errorf("keyframes %v, last message %v", spectator.keyframes(), last)
		}
	})
}

func TestLosslessFramesAreTheModelsAndNeedNoEncoder(t *testing.T) {
	virtually(t, func(r *rig) {
		c := r.dial(`{"type":"hello","lossless":true}`)
		r.play(3)
		for i, frame := range c.of(Frame) {
			reader, _ := zlib.NewReader(bytes.NewReader(frame.payload))
			got, _ := io.ReadAll(reader)
			if want, _ := (picture{r, int64(i + 1)}).I420(); !bytes.Equal(got, want.Pix) {
				t.Errorf("frame %d differs", i)
			}
			if sound := c.of(Sound)[i]; sound.Ticks != frame.Ticks || !bytes.Equal(sound.payload, bytes.Repeat([]byte{0, 0, 0x80, 0x3e}, frameSamples)) {
				t.Errorf("the sound of frame %d differs", i)
			}
		}
		if encoded := r.hub.Totals().FramesEncoded; len(c.of(Frame)) != 3 || encoded != 0 {
			t.Errorf("%d frames came, and %d were encoded", len(c.of(Frame)), encoded)
		}
		r.dial(`{"type":"hello","watch":""}`)
		if spectator := r.dial(`{"type":"hello","watch":""}`); len(spectator.types()) != 1 {
			t.Errorf("got %v", spectator.types())
		} else if r.play(3); len(spectator.of(Frame)) != 3 {
			t.Errorf("a spectator got %d frames of H.264", len(spectator.of(Frame)))
		}
		if refused := r.dial(`{"type":"hello","watch":""}`); refused.texts[0]["type"] != "refused" {
			t.Errorf("a third spectator got %v", refused.texts)
		}
	})
}
