package inspect

import (
	"bytes"
	"time"
)

// Sorted takes a raw connection to the shared port: what it sent, the start of the
// reply, and how long that or the hang-up took. The server may have been stopping since a time.
func (i *Inspector) Sorted(sent []byte, reply string, took, stopping time.Duration) {
	const patience, flush = 10 * time.Second, 5 * time.Second
	// ICE-TCP begins with the length of a STUN request, which is under 768.
	isMedia := len(sent) > 0 && sent[0] < 768>>8
	switch {
	case stopping > 0:
		i.require(len(sent) > 0 || i.loop.Now() < stopping+flush || i.audit.OldestSession() != 0, Wire, "a silent connection outlasted the server by %v", i.loop.Now()-stopping)
	case len(sent) == 0:
		i.require(reply == "" && (took-patience).Abs() < time.Second, Wire, "a silent connection ended after %v, and not %v", took, patience)
	case isMedia:
		i.require(reply != "HTTP/" && took < patience+time.Second, Wire, "a connection that began like ICE-TCP got %q after %v", reply, took)
	case bytes.HasSuffix(sent, []byte("\r\n\r\n")):
		i.require(reply == "HTTP/", Wire, "a request that began with byte %d got %q, and no HTTP reply", sent[0], reply)
	}
}
