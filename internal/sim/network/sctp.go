package network

import (
	"sync"
	_ "unsafe" // for go:linkname

	"github.com/pion/randutil"
	_ "github.com/pion/sctp" // defines the variable below
)

// sctpRandom draws an association's first sequence number. What SCTP sends after
// a loss depends on that number, and pion has no setting for it.
//
//go:linkname sctpRandom github.com/pion/sctp.globalMathRandomGenerator
var sctpRandom randutil.MathRandomGenerator

type pinned struct{ randutil.MathRandomGenerator }

func (pinned) Uint32() uint32 { return 1 << 20 }

// pinSCTP makes every association in this process start from the same number.
var pinSCTP = sync.OnceFunc(func() { sctpRandom = pinned{sctpRandom} })
