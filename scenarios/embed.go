// Package scenarios holds the project's scenario files, so that an installed
// simulator can hand them out as examples. It is not for other modules.
package scenarios

import "embed"

// Files has a folder for each subject.
//
//go:embed */*.yaml
var Files embed.FS
