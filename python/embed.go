// Package python carries the Python package inside the binaries, so that a
// worker runs without installing it.
package python

import "embed"

// Files holds the folder worldtick.
//
//go:embed worldtick/*.py
var Files embed.FS
