package process

import (
	"context"
	"errors"
	"fmt"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/core/models/process/internal/wire"
)

// call is one request to the model's thread.
type call struct {
	kind       string
	body       any
	attachment []byte
	// result, if set, receives the body of the result.
	result any
	// part, if set, takes each "emit" and "stepped". Its error is a breach of the protocol.
	part func(kind string, chunk *wire.Chunk) error
}

// failure is an exception in the model's own code.
type failure struct{ wire.Failure }

func (f *failure) Error() string { return f.Message }

// inbox takes the messages of one request, until its sender stops waiting.
type inbox struct {
	id        uint64
	messages  chan wire.Message
	abandoned chan struct{}
}

func (w *worker) openInbox() *inbox {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.lastID++
	in := &inbox{w.lastID, make(chan wire.Message), make(chan struct{})}
	w.pending[in.id] = in
	return in
}

func (w *worker) closeInbox(in *inbox) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	delete(w.pending, in.id)
	close(in.abandoned)
}

func (w *worker) deliver(message wire.Message) error {
	w.mutex.Lock()
	in, lastID := w.pending[message.ID], w.lastID
	w.mutex.Unlock()
	if message.ID == 0 || message.ID > lastID {
		return fmt.Errorf("%w: %.40q answers call %d, which was never made", wire.ErrMalformed, message.Type, message.ID)
	}
	if in != nil {
		select {
		case in.messages <- message:
		case <-in.abandoned:
		}
	}
	return nil
}

// call waits for the outcome, and kills the worker if ctx ends first. Its
// errors are fatal, apart from an exception that the model marked as retryable.
func (w *worker) call(ctx context.Context, c call) error {
	w.busy.Store(true)
	defer w.busy.Store(false)
	stopWatching := context.AfterFunc(ctx, func() { w.interrupt(ctx, c.kind) })
	err := w.converse(c)
	if !stopWatching() {
		// An answer that came while the worker was being killed is void.
		<-w.ended
		err = w.cause
	}
	if raised, ok := errors.AsType[*failure](err); ok && raised.Retryable {
		return err
	}
	return model.Fatal(err)
}

func (w *worker) interrupt(ctx context.Context, kind string) {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) || errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		w.hung(fmt.Errorf("the model's process did not finish %q in time, and was killed: %w", kind, context.Cause(ctx)))
		return
	}
	w.fail(fmt.Errorf("the model's process was killed during %q: %w", kind, context.Cause(ctx)))
}

func (w *worker) converse(c call) error {
	select {
	case <-w.connected:
	case <-w.ended:
		return w.cause
	}
	in := w.openInbox()
	defer w.closeInbox(in)
	request, err := wire.Encode(c.kind, in.id, c.body, c.attachment)
	if err != nil {
		return err
	}
	w.leader.send(request, nil)
	for {
		select {
		case <-w.ended:
			return w.cause
		case message := <-in.messages:
			raised, err := w.handle(c, message)
			switch {
			case err != nil:
				w.brokeProtocol(err)
				return w.cause
			case raised != nil:
				return raised
			case message.Type == "result":
				return nil
			}
		}
	}
}

func (w *worker) handle(c call, message wire.Message) (*failure, error) {
	switch {
	case message.Type == "result" && c.result == nil:
		return nil, nil
	case message.Type == "result":
		return nil, message.Decode(c.result)
	case message.Type == "error":
		raised := &failure{}
		return raised, message.Decode(&raised.Failure)
	case message.Type == "lease":
		return nil, w.lend(message)
	case (message.Type == "emit" || message.Type == "stepped") && c.part != nil:
		var chunk wire.Chunk
		if err := message.Decode(&chunk); err != nil {
			return nil, err
		}
		return nil, c.part(message.Type, &chunk)
	}
	return nil, fmt.Errorf("%.40q is no answer to %q", message.Type, c.kind)
}

func (w *worker) lend(message wire.Message) error {
	var wanted wire.Lease
	if err := message.Decode(&wanted); err != nil {
		return err
	}
	lease, err := w.buffers.Lend(wanted.Size)
	if err != nil {
		return err
	}
	if lease.File != nil {
		defer lease.File.Close()
	}
	w.expectFill(lease.Buffer)
	body := wire.Buffer{Buffer: lease.Buffer, Size: lease.Size, New: lease.File != nil, AtOnce: lease.Copied}
	answer, err := wire.Encode("buffer", message.ID, body, nil)
	if err == nil {
		w.leader.send(answer, lease.File)
	}
	return err
}
