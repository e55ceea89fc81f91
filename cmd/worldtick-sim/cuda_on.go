//go:build cuda

package main

import (
	"github.com/worldtick/worldtick/gpu"
	"github.com/worldtick/worldtick/internal/models/backend"
)

var openCUDA backend.Opener = gpu.Open
