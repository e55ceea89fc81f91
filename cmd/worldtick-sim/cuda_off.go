//go:build !cuda

package main

import "github.com/worldtick/worldtick/internal/models/backend"

// openCUDA is nil, which makes backend.Choose say how to get it.
var openCUDA backend.Opener
