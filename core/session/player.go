package session

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/protocol"
	"github.com/worldtick/worldtick/internal/protocol/startinput"
)

var (
	markFlood        = mark.New("session: too many messages in a second")
	markBadMessage   = mark.New("session: a bad message is refused")
	markNextPrompt   = mark.New("session: a prompt starts the next generation")
	markFloodRelease = mark.New("session: a release passes during a flood")
)

// floodGate counts the messages of one second.
type floodGate struct {
	since time.Duration
	count int
}

// excess counts a message, and returns by how many its second is over the limit.
func (g *floodGate) excess(now time.Duration, limit int) int {
	if now-g.since >= time.Second {
		*g = floodGate{since: now}
	}
	g.count++
	return g.count - limit
}

func (m *machine) receive(data []byte) {
	m.heardAt = m.now
	excess := m.flood.excess(m.now, m.config.MaxMessagesPerSecond)
	message, err := protocol.Parse(data, m.config.MaxMessageBytes, &m.info.Input)
	if excess == 1 {
		markFlood.Hit()
		m.reject(fmt.Errorf("too many messages: max_messages_per_second is %d, and only releases get through until the second is over",
			m.config.MaxMessagesPerSecond))
	}
	if excess > 0 {
		if err != nil || !m.letsGo(&message) {
			m.note(Note{Kind: Ignored, Message: data})
			return
		}
		markFloodRelease.Hit()
	}
	m.note(Note{Kind: Received, Message: data})
	if err == nil {
		err = m.act(&message)
	}
	if err != nil {
		markBadMessage.Hit()
		m.reject(err)
	}
}

// letsGo reports whether a message must not be lost, even in a flood.
func (m *machine) letsGo(message *protocol.ClientMessage) bool {
	if message.Type == "disconnect" {
		return true
	}
	return slices.ContainsFunc(m.input.Releases(m.now), func(release input.Event) bool {
		if release.Kind == input.Pad {
			return message.Type == "gamepad" && *message.Gamepad == input.Gamepad{}
		}
		return message.Type == "action" && message.Event == string(input.KeyUp) && message.Key == release.Key
	})
}

func (m *machine) reject(err error) {
	m.note(Note{Kind: Rejected, Text: playerText(err)})
	m.sendError(err)
}

func (m *machine) act(message *protocol.ClientMessage) error {
	event, _ := message.Input()
	event.At = m.now
	switch message.Type {
	case "action":
		upAlready := event.Kind == input.KeyUp && !slices.Contains(m.input.Held(), event.Key)
		if message.Event == "step" || !m.input.Supports(event.Key) || upAlready {
			m.wanted = true
			return nil
		}
		return m.accept(event)
	case "look", "gamepad", "wheel", "point":
		return m.accept(event)
	case "event", "prompt", "set":
		return m.change(message, event)
	case "heartbeat":
		return m.restate(message.Keys)
	case "reset":
		return m.resetWith(message)
	case "displayed":
		m.displayed(message)
	case "disconnect":
		m.close(protocol.ReasonDisconnected)
	}
	return nil
}

// accept buffers something that the player did.
func (m *machine) accept(event input.Event) error {
	m.activeAt = m.now // a player whom a full buffer refuses is not idle
	if err := m.push(event); err != nil {
		return err
	}
	m.wanted = true
	return nil
}

func (m *machine) push(event input.Event) error {
	event, err := m.input.Check(event)
	if err == nil {
		err = m.input.Push(event)
	}
	if err != nil {
		return err
	}
	m.note(Note{Kind: Accepted, Event: event, Held: m.input.Held()})
	if !m.hasPlace || m.phase == phaseResting {
		m.input.Skip(m.now + 1) // no step is coming to empty the buffer
	}
	return nil
}

// change sets the text event, the live prompt or a control.
func (m *machine) change(message *protocol.ClientMessage, event input.Event) error {
	if !m.wanted {
		event.At-- // into the first window, which ends now: the first step has this change
	}
	if err := m.accept(event); err != nil {
		return err
	}
	if event.Kind == input.Text {
		m.send(protocol.EventAck{
			EventID: protocol.Nullable(message.EventID), State: message.State, ActiveEventID: protocol.Nullable(m.input.ActiveEvent()),
		})
	}
	m.sendState()
	if m.phase == phaseResting && event.Text != "" {
		markNextPrompt.Hit()
		m.reset()
	}
	return nil
}

// restate makes the held keys those that the player lists, if it lists any.
func (m *machine) restate(keys []string) error {
	if keys == nil {
		return nil
	}
	held := m.input.Held()
	for _, key := range held {
		if !slices.Contains(keys, key) {
			_ = m.push(input.Event{At: m.now, Kind: input.KeyUp, Key: key}) // a release is never refused
		}
	}
	for _, key := range keys {
		if m.input.Supports(key) && !slices.Contains(m.input.Held(), key) {
			if err := m.accept(input.Event{At: m.now, Kind: input.KeyDown, Key: key}); err != nil {
				return err
			}
		}
	}
	if len(m.input.Held()) > 0 {
		m.activeAt = m.now
	}
	return nil
}

// releaseAll lets go of every key and stick, and reports whether any was held.
func (m *machine) releaseAll() bool {
	releases := m.input.Releases(m.now)
	for _, release := range releases {
		_ = m.push(release) // a release is never refused
	}
	return len(releases) > 0
}

func (m *machine) resetWith(message *protocol.ClientMessage) error {
	changed, err := startinput.FromJSON(message.Inputs)
	if err != nil {
		return err
	}
	given := maps.Collect(maps.All(m.inputs))
	maps.Copy(given, changed)
	inputs, err := m.info.ResolveInputs(given)
	if err != nil {
		return err
	}
	if !m.hasPlace {
		return errors.New("there is no world to reset while you wait for a place")
	}
	m.inputs, m.wanted, m.activeAt = inputs, true, m.now
	if message.Seed != nil {
		m.givenSeed = new(uint64(*message.Seed))
	}
	m.reset()
	m.send(protocol.ResetAck{Generation: m.generation})
	return nil
}
