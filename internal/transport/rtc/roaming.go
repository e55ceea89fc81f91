package rtc

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/webrtc/v4"
)

const (
	// movedAfter is several of a playing client's reports.
	movedAfter = 300 * time.Millisecond
	maxRemotes = 64
)

// roaming follows a client to whom a NAT has given another port or address.
// The client cannot tell, so it nominates nothing new: its checks just come from elsewhere.
type roaming struct {
	selected atomic.Pointer[webrtc.ICECandidatePair]
	// remotes have sent checks. They belong to the ICE agent's goroutine.
	remotes []ice.Candidate
}

// moved takes a check that has been authenticated. It reports whether it came
// to the socket in use from another address, while the one in use is silent.
func (r *roaming) moved(now time.Time, local, remote ice.Candidate) bool {
	if !slices.Contains(r.remotes, remote) {
		r.remotes = append(r.remotes[max(len(r.remotes)-maxRemotes, 0):], remote)
	}
	pair := r.selected.Load()
	if pair == nil || !same(pair.Local, local) || same(pair.Remote, remote) {
		return false
	}
	return !slices.ContainsFunc(r.remotes, func(other ice.Candidate) bool {
		return same(pair.Remote, other) && now.Sub(other.LastReceived()) < movedAfter
	})
}

func same(a *webrtc.ICECandidate, b ice.Candidate) bool {
	return a.Address == b.Address() && int(a.Port) == b.Port() && a.Protocol.String() == b.NetworkType().NetworkShort()
}
