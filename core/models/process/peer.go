package process

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/worldtick/worldtick/core/models/process/internal/launch"
	"github.com/worldtick/worldtick/core/models/process/internal/wire"
)

// peer is one rank's connection. Calls go to rank 0; the others only show that they live.
type peer struct {
	wire.Hello
	conn *net.UnixConn
	pid  int
	// missed counts the pings since it last said anything.
	missed  atomic.Int32
	writing sync.Mutex
}

func (p *peer) String() string {
	if p.Ranks > 1 {
		return fmt.Sprintf("rank %d of the model", p.Rank)
	}
	return "the model's process"
}

// send writes a message, with a file's descriptor if there is one. If it fails,
// so does the next read, which is where a loss is handled.
func (p *peer) send(message []byte, file *os.File) {
	p.writing.Lock()
	defer p.writing.Unlock()
	if file != nil {
		sent, _, err := p.conn.WriteMsgUnix(message, syscall.UnixRights(int(file.Fd())), nil)
		if message = message[max(sent, 0):]; err != nil || len(message) == 0 {
			return
		}
	}
	_, _ = p.conn.Write(message)
}

// ping returns how many pings are unanswered, this one included. It does not wait for a full socket.
func (p *peer) ping() int32 {
	missed := p.missed.Add(1)
	if message, err := wire.Encode("ping", 0, nil, nil); err == nil {
		go p.send(message, nil)
	}
	return missed
}

func (w *worker) allPeers() []*peer {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return slices.Clone(w.peers)
}

func (w *worker) accept() {
	for {
		conn, err := w.process.Listener.AcceptUnix()
		if err != nil {
			w.fail(fmt.Errorf("listening for the model's process: %w", err))
			return
		}
		go func() {
			defer conn.Close()
			p := &peer{conn: conn, pid: launch.PeerPID(conn)}
			if err := w.listen(p); errors.Is(err, wire.ErrMalformed) {
				w.brokeProtocol(err)
			} else if w.alive() {
				w.hungUp(p)
			}
		}()
	}
}

// listen reads from a rank until it cannot.
func (w *worker) listen(p *peer) error {
	reader := bufio.NewReader(p.conn)
	message, err := wire.Read(reader)
	if err == nil {
		err = w.greet(p, message)
	}
	for err == nil {
		if message, err = wire.Read(reader); err == nil {
			p.missed.Store(0)
			err = w.receive(p, message)
		}
	}
	return err
}

func (w *worker) receive(p *peer, message wire.Message) error {
	switch message.Type {
	case "pong":
		return nil
	case "filled":
		var body wire.Buffer
		if err := message.Decode(&body); err != nil {
			return err
		}
		return w.filled(body.Buffer)
	case "fatal":
		var last wire.Failure
		if err := message.Decode(&last); err != nil {
			return err
		}
		w.fail(fmt.Errorf("%v was lost: %.2000s", p, last.Message))
		return w.cause
	}
	return w.deliver(message)
}

func (w *worker) greet(p *peer, message wire.Message) error {
	if message.Type != "hello" {
		return fmt.Errorf("%w: the first must be \"hello\", not %.40q", wire.ErrMalformed, message.Type)
	}
	if err := message.Decode(&p.Hello); err != nil {
		return err
	}
	if p.Protocol < 1 || p.Protocol > wire.Version {
		w.fail(fmt.Errorf("the model's process speaks protocol %d and this server speaks %d; "+
			"install the Python package and the server from the same release", p.Protocol, wire.Version))
		return w.cause
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if !w.alive() {
		return errClosed
	}
	if slices.ContainsFunc(w.peers, func(other *peer) bool { return other.Rank == p.Rank }) {
		return fmt.Errorf(`%w: a second process says that it is rank %d; `+
			`if the script starts processes, call serve under if __name__ == "__main__"`, wire.ErrMalformed, p.Rank)
	}
	w.peers = append(w.peers, p)
	w.process.Adopt(p.pid)
	if p.Rank == 0 {
		w.leader = p
		close(w.connected)
	}
	return nil
}
