package scenario

import (
	_ "embed"
	"slices"

	"github.com/worldtick/worldtick/internal/config/strictyaml"
)

// Starter is a commented scenario that passes, to begin one's own from.
//
//go:embed starter.yaml
var Starter string

// Marshal returns the text of a file, with no defaults but the version. Parse reads it back.
func (s *Scenario) Marshal() []byte {
	defaults := Default()
	defaults.Version = 0
	return strictyaml.Encode(*s, *defaults)
}

// MarshalHead returns a file that ends inside the script of its last client, so
// that it stays valid as lines from MarshalLine are appended. That script must
// have a line already. Set Linger in place of Duration. Expectations are left out.
func (s *Scenario) MarshalHead() []byte {
	head := *s
	head.Expect = nil
	return head.Marshal()
}

// MarshalLine returns a whole line to append to the text from MarshalHead.
func (a Action) MarshalLine() []byte {
	return slices.Concat([]byte("      - "), []byte(a.String()), []byte("\n"))
}
