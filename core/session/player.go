package session

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/protocol/eventstate"
	"github.com/worldtick/worldtick/internal/protocol/startinput"
)

var (
	markOversized    = mark.New("session: a message is too large")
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
	message, err := parseMessage(data, m.config.MaxMessageBytes)
	if excess == 1 {
		markFlood.Hit()
		m.reject(fmt.Errorf("too many messages: max_messages_per_second is %d, and only releases get through until the second is over",
			m.config.MaxMessagesPerSecond))
	}
	if excess > 0 {
		if err != nil || !m.letsGo(&message) {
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
func (m *machine) letsGo(message *clientMessage) bool {
	if message.Type == "disconnect" {
		return true
	}
	return slices.ContainsFunc(m.input.Releases(m.now), func(release input.Event) bool {
		if release.Kind == input.Pad {
			return message.Type == "gamepad" && message.Gamepad == input.Gamepad{}
		}
		return message.Type == "action" && message.Event == string(input.KeyUp) && message.Key == release.Key
	})
}

func (m *machine) reject(err error) {
	m.note(Note{Kind: Rejected, Text: playerText(err)})
	m.sendError(err)
}

func (m *machine) act(message *clientMessage) error {
	switch message.Type {
	case "action":
		upAlready := message.Event == string(input.KeyUp) && !slices.Contains(m.input.Held(), message.Key)
		if message.Event == "step" || !m.input.Supports(message.Key) || upAlready {
			m.wanted = true
			return nil
		}
		return m.accept(input.Event{At: m.now, Kind: input.Kind(message.Event), Key: message.Key, Seq: message.Seq})
	case "look":
		return m.accept(input.Event{At: m.now, Kind: input.Look, DX: message.DX, DY: message.DY, Seq: message.Seq})
	case "gamepad":
		return m.accept(input.Event{At: m.now, Kind: input.Pad, Gamepad: message.Gamepad, Seq: message.Seq})
	case "event":
		return m.setTextEvent(message)
	case "heartbeat":
		return m.restate(message.Keys)
	case "reset":
		return m.resetWith(message.Inputs)
	case "displayed":
		m.note(Note{Kind: Displayed, Display: message.display()})
	case "disconnect":
		m.close(reasonDisconnected)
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
	if err := m.input.Push(event); err != nil {
		return err
	}
	m.note(Note{Kind: Accepted, Event: event, Held: m.input.Held()})
	if !m.hasPlace || m.phase == phaseResting {
		m.input.Skip(m.now + 1) // no step is coming to empty the buffer
	}
	return nil
}

func (m *machine) setTextEvent(message *clientMessage) error {
	event := input.Event{At: m.now, Kind: input.Text, Seq: message.Seq}
	if !eventstate.Clears(message.State) {
		event.Text = message.EventID
	}
	if !m.wanted {
		event.At-- // into the first window, which ends now: the first step has this prompt
	}
	if err := m.accept(event); err != nil {
		return err
	}
	m.send(eventAckMessage{"event_ack", nullable(message.EventID), message.State, nullable(m.input.ActiveEvent())})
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

func (m *machine) resetWith(changes map[string]any) error {
	changed, err := startinput.FromJSON(changes)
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
	m.reset()
	m.send(resetAckMessage{"reset_ack", m.generation})
	return nil
}
