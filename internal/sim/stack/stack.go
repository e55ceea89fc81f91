// Package stack is the server under test and the ways to reach it, in each fidelity.
package stack

import (
	"cmp"
	"context"
	"time"

	"github.com/worldtick/worldtick/core/session"
	"github.com/worldtick/worldtick/internal/scenario"
	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/sim/audit"
	"github.com/worldtick/worldtick/internal/sim/browser"
	"github.com/worldtick/worldtick/internal/sim/inspect"
	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/loop"
	"github.com/worldtick/worldtick/internal/sim/network"
)

// Stack is a server. Dial, Post, Knock, Roam and Doctor belong on the loop.
type Stack interface {
	// Run serves until ctx ends, and then closes everything.
	Run(ctx context.Context) error
	WaitReady(ctx context.Context) error
	Drain() <-chan struct{}
	Reload()
	Status() session.Status
	// Dial makes an offer, and goes on to connect unless the page hangs up at the answer.
	Dial(call Call) (Line, error)
	// Post sends any body to the offer route.
	Post(caller Caller, body []byte, answered func(Answer))
	Transports
	// Close takes down the network, after Run has returned.
	Close()
}

// Transports is what only full fidelity has. In core it does nothing.
type Transports interface {
	// Knock carries out a script's whep, hello or tcp.
	Knock(caller Caller, action *scenario.Action, answered func(Answer))
	// Roam moves a client's UDP to another port or address.
	Roam(client int)
	// Doctor examines another machine, or given nil one like the server's, and tells each finding.
	Doctor(settings *scenario.Network, tell func(inspect.Finding))
}

// Options are what both fidelities are made from.
type Options struct {
	session.Options
	Scenario *scenario.Scenario
	Loop     *loop.Loop
	Audit    *audit.Auditor
	// EncodeTime is the virtual time that encoding a frame takes, in full fidelity.
	EncodeTime time.Duration
	// Packet is told of every packet, in full fidelity.
	Packet func(network.Packet)
}

// At one instant the encoders take their turns after the sessions, and packets
// leave when all have written theirs.
const (
	encoderLanes = loop.Lane(1 << 30)
	networkLane  = loop.Lane(1 << 31)
)

// Lanes is how many lanes a Caller needs, from its own.
const Lanes = 2 + browser.Lanes

// Caller is one request or connection of a client.
type Caller struct {
	// Client is the index among the scenario's clients.
	Client int
	Name   string
	// Visitor is shared by clients behind one address. Empty means an address of its own.
	Visitor string
	// Host is that of the page's URL, or empty for the server's own.
	Host string
	Link *link.Link
	Lane loop.Lane
}

func (c *Caller) visitor() string { return cmp.Or(c.Visitor, "client "+c.Name) }

// streams returns the caller's reliable paths to the server and back.
func (c *Caller) streams() (up, down *link.Stream) {
	return c.Link.Stream(link.Up, c.Lane), c.Link.Stream(link.Down, c.Lane+1)
}

// Call asks for a connection.
type Call struct {
	Caller
	Page Page
	// Resume and Place are tokens from an earlier Answer.
	Resume, Place string
	Seed          *uint64
	// WebSocket chooses that transport over WebRTC. Core fidelity has neither.
	WebSocket bool
	Quirks    scenario.Quirks
	// Sound is false for a client that takes none.
	Sound bool
	// Inputs are texts and numbers.
	Inputs map[string]any
	// Watch is the session to join as a spectator, or 0 to play.
	Watch int
}

// Answer is the server's reply to an offer.
type Answer struct {
	// Refusal says why there is no session.
	Refusal     reply.Code
	Session     int
	ResumeToken string
	PlaceToken  string
}

// Page is told, on the loop, what happens to a connection.
type Page interface {
	Answered(Answer)
	browser.Page
}

// Line is a client's end of a connection.
type Line interface {
	Send(text []byte)
	RequestKeyframe()
	// Close hangs up after what was sent.
	Close()
	// Vanish stops without a word.
	Vanish()
}
