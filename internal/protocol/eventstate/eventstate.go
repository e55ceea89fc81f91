// Package eventstate has the words by which a message or a script sets and clears a text event.
package eventstate

import "slices"

// Default is the state of an event that names none.
const Default = "trigger"

var clearing = []string{"clear", "release", "off", "none"}

// All lists every state.
func All() []string { return append([]string{Default, "hold", "on"}, clearing...) }

// Clears reports whether a state clears whatever event is active.
func Clears(state string) bool { return slices.Contains(clearing, state) }
