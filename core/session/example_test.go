package session_test

import (
	"context"
	"fmt"

	"github.com/worldtick/worldtick/core/session"
)

// firstFrame is a Transport that reports the size of the first frame it gets.
type firstFrame chan string

func (firstFrame) Send([]byte) {}
func (firstFrame) Close()      {}

func (f firstFrame) Play(frame session.Frame) bool {
	defer frame.Release()
	if picture, err := frame.I420(); err == nil && frame.Number == 0 {
		f <- fmt.Sprintf("frame 0 is %dx%d", picture.Width, picture.Height)
	}
	return true
}

// A Manager serves a model over any Transport. Package server adds WebRTC and HTTP.
func Example() {
	manager, err := session.NewManager(session.Options{Config: session.DefaultConfig(), Model: newGrey()})
	if err != nil {
		panic(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- manager.Run(ctx) }()
	if err := manager.WaitReady(ctx); err != nil {
		panic(err)
	}

	seen := make(firstFrame, 1)
	conn, err := manager.Admit(session.Request{Transport: seen})
	if err != nil {
		panic(err)
	}
	conn.Opened()
	conn.Message([]byte(`{"type":"action","event":"keydown","key":"w"}`))
	fmt.Println(<-seen)

	stop()
	fmt.Println(<-stopped)
	// Output:
	// frame 0 is 2x2
	// <nil>
}
