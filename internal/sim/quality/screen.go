package quality

import (
	"time"

	"github.com/worldtick/worldtick/internal/base/mark"
	"github.com/worldtick/worldtick/internal/sim/link"
	"github.com/worldtick/worldtick/internal/sim/network"
)

const (
	// The server makes a keyframe for a player at most once in keyframeInterval, and for spectators in spectatorInterval.
	keyframeInterval, spectatorInterval = 500 * time.Millisecond, 2 * time.Second
	// frameSlack allows for the pacing of a large frame.
	frameSlack = 150 * time.Millisecond
	// stretch is how long the floors that are shares are measured for.
	stretch = 4 * time.Second
	// rampTime is how long the bitrate may take to climb from its floor.
	rampTime = 14 * time.Second
	// Jitter alone can make a path seem silent, and a probe is a repair.
	fewProbes = 3
	// Smaller pictures than texturedPixels have too little in them to fill their bitrate.
	texturedPixels = 128 * 72
)

// These show that a campaign has held some viewer to each floor.
var markMeasured = map[grade]*mark.Mark{
	clean:  mark.New("stream: steady play is measured on a clean link"),
	lossy:  mark.New("stream: steady play is measured on a lossy link"),
	narrow: mark.New("stream: steady play is measured on a narrow link"),
}

// These show the same for the floors that need more than steady play.
var (
	markTones      = mark.New("stream: steady sound is compared with the model's tones")
	markRepaid     = mark.New("stream: a keyframe's debt is seen to be repaid")
	markPaced      = mark.New("stream: a burst is measured against the pacer's limit")
	markFell       = mark.New("stream: the target is measured on a full link")
	markBackedOff  = mark.New("stream: the target is measured under heavy loss")
	markStarved    = mark.New("stream: play is measured on a link below the least bitrate")
	markRemeasured = mark.New("stream: a WebSocket is measured on a route that has become longer")
	markRepeated   = mark.New("stream: repairs are counted against repeated requests")
	markClimbed    = mark.New("stream: the target is measured as it climbs back")
	markRationed   = mark.New("stream: a spectator's wait for keyframes is seen to double")
	markFragments  = mark.New("stream: a film in fragments is read back")
	markFilmSound  = mark.New("stream: a film's sound is read back")
)

// screen follows the frames that are played for a viewer, and those that it shows.
type screen struct {
	// due are played and not shown, oldest first.
	due              []frame
	shown, keyframes int
	// keyframeAt is when the latest keyframe shown was played, and askedAt when one was asked for that has not come.
	keyframeAt, askedAt time.Duration
	// latestAt is when the latest frame shown was played, and ration a spectator's wait for its next keyframe.
	latestAt, ration time.Duration
	firstRTP         uint32
	requests         requests
	tally            tally
}

type frame struct {
	at  time.Duration
	rtp uint32
	// fed is false for a spectator's frame that the player's link may have cost.
	fed bool
	// A heldUp frame may be skipped, and a stale one must be.
	heldUp, stale bool
}

// tally counts over one stretch.
type tally struct {
	began                       time.Duration
	played, shown, bytes        int
	packets, overflows, repairs int
	asked, missed, reports      int
	// excused are the frames that were skipped while TCP held the connection up.
	excused int
	// swept has bytes as it stood at the latest three sweeps, which are a second apart.
	swept [3]int
	// delay is the sum over the frames shown, and freeze the longest that one waited.
	delay, freeze time.Duration
}

func (v *viewer) expect(rtp uint32) {
	if v.endedAt > 0 {
		return
	}
	now, fed := v.loop.Now(), true
	if player := v.feed.player; v.watching {
		fed = player != nil && player.openedAt > 0 && player.endedAt == 0 && new(player.path()).cleanSince(now)
	}
	f := frame{at: now, rtp: rtp, fed: fed}
	if v.link != nil { // a stand-in has none
		p := v.path()
		f.heldUp, f.stale = v.heldUp(&p), v.playedIntoOutage(&f, &p)
		v.notePlaying()
	}
	v.due = append(v.due, f)
	v.tally.played++
}

// expectedShare is that of the frames which the encoder has time for.
func (v *viewer) expectedShare() float64 { return min(1, 0.9/(v.fps*v.encodeTime.Seconds())) }

// owes reports whether a frame must be shown.
func (v *viewer) owes(f frame, p *path) bool {
	if v.watching && (v.shown == 0 || !p.cleanSince(0)) { // a spectator waits for a keyframe, which is rationed
		return false
	}
	return f.fed && p.cleanSince(f.at) && v.expectedShare() == 1 && (!v.watching || v.feedHeld(f))
}

// feedHeld reports whether the player that a spectator's frame was played for is still there to have it encoded.
func (v *viewer) feedHeld(f frame) bool {
	player := v.feed.player
	return player != nil && player.endedAt == 0 && player.openedAt > 0 && player.openedAt < f.at && new(player.path()).cleanSince(f.at)
}

func (v *viewer) allowedDelay(p *path) time.Duration { return p.down + 3*v.encodeTime + frameSlack }

func (v *viewer) show(rtp uint32, keyframe bool) {
	now, p := v.loop.Now(), v.path()
	if v.shown == 0 {
		v.firstRTP = rtp
	}
	for len(v.due) > 0 && int32(v.due[0].rtp-rtp) <= 0 {
		f := v.due[0]
		v.due, v.tally.freeze = v.due[1:], max(v.tally.freeze, now-f.at)
		if f.rtp != rtp {
			v.miss(f, &p)
			continue
		}
		if f.stale {
			v.broke(Pacing, "was sent the frame of %.3fs, when its link had been silent for %v", f.at.Seconds(), f.at-v.darkAt)
		}
		if v.owes(f, &p) && now > max(f.at, v.openedAt+p.down+p.up)+v.allowedDelay(&p) {
			v.broke(Frames, "got a frame %v after it played", now-f.at)
		}
		v.checkRation(f, keyframe, &p)
		v.checkKeyframe(f, keyframe, &p)
		v.latestAt = f.at
		v.tally.shown++
		v.tally.delay += now - f.at
	}
	v.shown++
}

func (v *viewer) miss(f frame, p *path) {
	if v.owes(f, p) {
		v.broke(Frames, "never got the frame that played at %.3fs", f.at.Seconds())
	}
	if f.heldUp {
		v.tally.excused++
	}
}

func (v *viewer) checkKeyframe(f frame, keyframe bool, p *path) {
	if v.quirky {
		return
	}
	if !keyframe {
		answerBy := max(v.askedAt+p.up, v.keyframeAt+keyframeInterval) + 3*v.encodeTime + frameSlack
		if v.askedAt > 0 && f.at > answerBy && p.cleanSince(v.askedAt) && !v.watching {
			v.broke(Keyframes, "asked for a keyframe at %.3fs, and the frame of %.3fs is not one", v.askedAt.Seconds(), f.at.Seconds())
		}
		return
	}
	switch feed := v.feed; {
	case v.shown == 0 || feed.joinedAt > v.keyframeAt:
	case f.at-v.keyframeAt < keyframeInterval-3*v.encodeTime-time.Millisecond:
		v.broke(Keyframes, "got two keyframes within %v", f.at-v.keyframeAt)
	case feed.player == v && feed.keyframesAreForSpectators() && v.keyframes > 1 && f.at < v.keyframeAt+spectatorInterval-time.Millisecond:
		v.broke(Keyframes, "got two keyframes within %v for the sake of spectators", f.at-v.keyframeAt)
	case feed.wantedAt < v.keyframeAt && p.cleanSince(0), feed.wantedAt < v.keyframeAt-reorderSpan && p.grade == lossy && p.since == 0 && !v.watching:
		v.broke(Keyframes, "got a keyframe at %.3fs that nobody needed", f.at.Seconds())
	}
	v.keyframeAt, v.askedAt, v.keyframes = f.at, 0, v.keyframes+1
}

func (v *viewer) askForKeyframe() {
	now, p := v.loop.Now(), v.path()
	// The server takes a request within a round trip of a keyframe to have crossed it.
	if v.askedAt == 0 && v.shown > 0 && now > v.keyframeAt+p.down+p.up+3*v.encodeTime+frameSlack {
		v.askedAt = now
	}
	if v.feed != nil {
		v.feed.playerAsked = v.feed.playerAsked || !v.watching
		v.feed.wantedAt = max(v.feed.wantedAt, now+p.up+time.Millisecond)
	}
}

func (v *viewer) askForPackets(packets, fresh int) {
	v.tally.missed += fresh
	v.requests.asked += packets
	if v.tally.asked += packets; new(v.path()).cleanSince(0) {
		v.broke(Repairs, "missed %d packets", packets)
	}
}

func (v *viewer) countPacket(packet *network.Packet) {
	if v.noteRoute(); packet.Direction != link.Down {
		return
	}
	switch t := &v.tally; packet.Class.String() {
	case "sender-report":
		t.reports++
	case "sound":
		v.soundPackets, v.soundBytes = v.soundPackets+1, v.soundBytes+packet.Bytes-soundHeaders
	case "rtx":
		t.repairs++
		v.requests.repairs++
		fallthrough
	case "video":
		v.pace(packet.Bytes)
		v.noteVideoPacket(packet)
		if t.packets++; packet.Dropped == "overflow" {
			t.overflows++
		}
	}
}

func (v *viewer) sweepScreen(p *path) {
	now := v.loop.Now()
	for len(v.due) > 0 && now > v.due[0].at+stretch {
		v.miss(v.due[0], p)
		v.due, v.tally.freeze = v.due[1:], stretch
	}
	if v.watching && v.shown == 0 && len(v.due) > 1 && p.cleanSince(0) {
		first, last := v.due[0], v.due[len(v.due)-1]
		if settled := last.at+v.allowedDelay(p) < now || len(v.due) > int(2*v.fps); settled && first.fed && v.feedHeld(first) && last.at > first.at+spectatorInterval+time.Second {
			v.broke(Keyframes, "has watched for %v and seen nothing", now-v.openedAt)
		}
	}
	v.tally.swept = [3]int{v.tally.swept[1], v.tally.swept[2], v.tally.bytes}
	if v.tally.began < max(p.since, v.openedAt) || v.openedAt == 0 || p.grade == bad {
		v.tally = tally{began: now}
	} else if now >= v.tally.began+stretch {
		// The floors are for steady play, by one who has the whole link.
		if length := (now - v.tally.began).Seconds(); !v.watching && !v.quirky && float64(v.tally.played) >= 0.9*length*v.fps && v.alone() {
			v.checkStretch(p, &v.tally, length)
		}
		v.tally = tally{began: now}
	}
}

// alone reports whether no earlier connection of the client may still be sent video.
func (v *viewer) alone() bool {
	ended, has := v.hungUpAt[v.client]
	return !has || v.tally.began > ended+v.silenceTimeout+hangUpTime
}

func (v *viewer) checkStretch(p *path, t *tally, seconds float64) {
	markMeasured[p.grade].Hit()
	share := map[grade]float64{clean: 0.8, lossy: 0.75, narrow: 0.75}[p.grade] * v.expectedShare()
	bitrate, useful := 8*float64(t.bytes)/seconds, v.usefulBitrate()
	room := min(useful, p.rate-v.sound-packetBits*v.fps) * v.expectedShare()
	// Every second frame of the pattern has the same grain, so an encoder that skips half has little to do.
	climbed := v.pixels >= texturedPixels && v.expectedShare() == 1 && (p.since == 0 || t.began > p.since+rampTime)
	// What TCP keeps back at the end of a stretch has yet to be shown or missed.
	held, waiting := v.heldFor(t.began-stretch), 0
	if held > 0 {
		waiting = min(len(v.due), int((held+p.down).Seconds()*v.fps)+1)
	}
	switch {
	case float64(t.shown+t.excused+waiting) < share*float64(t.played):
		v.broke(Frames, "showed %d of %d frames in %.0f s", t.shown, t.played, seconds)
	case t.freeze > 2*time.Second+p.queue+held:
		v.broke(Frames, "waited %v for a frame", t.freeze)
	case t.shown > 0 && t.delay/time.Duration(t.shown) > v.allowedDelay(p)+frameSlack+held:
		v.broke(Frames, "showed frames %v after they played, on average", t.delay/time.Duration(t.shown))
	case p.grade == clean && bitrate > 1.5*useful+packetBits*v.fps:
		v.broke(Bitrate, "got %.0f bit/s, and its picture can use %.0f", bitrate, useful)
	case p.grade != lossy && climbed && bitrate < 0.6*room:
		v.broke(Bitrate, "got %.0f bit/s, and has room for %.0f", bitrate, room)
	case t.overflows > t.packets/10:
		v.broke(Bitrate, "was sent more than its link carries: %d of %d packets overflowed", t.overflows, t.packets)
	case p.grade == clean && t.repairs > fewProbes, t.repairs > t.asked+t.packets/10+5:
		v.broke(Repairs, "was sent %d repairs, and asked for %d", t.repairs, t.asked)
	case p.grade == lossy && t.repairs < t.missed/2-2:
		v.broke(Repairs, "was sent %d repairs, and missed %d packets", t.repairs, t.missed)
	case t.packets > 0 && (t.reports < int(seconds)/2 || t.reports > 2*int(seconds)+2):
		v.broke(Repairs, "was sent %d sender reports in %.0f s", t.reports, seconds)
	default:
		v.checkStats(p, bitrate)
	}
}
