package scenario

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/config/strictyaml"
)

// The limits of a scenario.
const (
	MaxFileBytes = 8 << 20
	MaxClients   = 1000
	MaxDuration  = 24 * time.Hour
	// MaxActions bounds all clients' script lines, with their repeats.
	MaxActions = 20_000_000
	// MaxExpectations bounds the lines under "expect".
	MaxExpectations = 10_000
	// MaxWorkers bounds the replicas of the model.
	MaxWorkers = 64
	// maxSeed is the largest seed of a rollout.
	maxSeed         = 1<<32 - 1
	maxPayloadBytes = 16 << 20
)

var clientName = regexp.MustCompile(`^[\pL\pN_]([\pL\pM\pN_ -]{0,62}[\pL\pM\pN_])?$`)

var policies = []input.Policy{input.Aligned, input.Eager, "rewind"}

// checker keeps the first fault that it is shown.
type checker struct {
	source sources
	err    error
}

func (c *checker) require(ok bool, path, format string, args ...any) {
	if !ok && c.err == nil {
		c.err = c.source.Errorf(path, format, args...)
	}
}

func (c *checker) duration(path string, value time.Duration) {
	c.require(value >= 0, path, "%v is negative", value)
	c.require(value <= MaxDuration, path, "%v is longer than the limit of %v of virtual time", value, MaxDuration)
}

func (c *checker) seed(path string, seed *uint64) {
	c.require(seed == nil || *seed <= maxSeed, path, "a rollout's seed goes up to %d", uint64(maxSeed))
}

// Validate checks a scenario that was built or changed in code, and gives it
// the form that Parse returns.
func (s *Scenario) Validate() error {
	c := &checker{source: s.sources}
	c.require(s.Duration != 0 || s.Linger != 0, "duration", "the run needs a length, such as \"duration: 30s\"")
	c.require(s.Duration == 0 || s.Linger == 0, "linger", "give either duration or linger")
	c.duration("duration", s.Duration)
	c.duration("linger", s.Linger)
	c.require(s.Fidelity == Full || s.Fidelity == Core, "fidelity", "use full or core")
	c.server(&s.Server)
	c.clients(s)
	c.require(s.Checks.Tolerance == nil || *s.Checks.Tolerance >= 0 && *s.Checks.Tolerance <= 255, "checks.tolerance", "give 0 to 255 levels")
	c.require(len(s.Expect) <= MaxExpectations, "expect", "there are more than the limit of %d", MaxExpectations)
	if c.err != nil {
		return c.err
	}
	c.names(s)
	s.settle()
	c.ranges(s)
	c.model(s)
	c.actionCount(s)
	return c.err
}

func (c *checker) server(server *Server) {
	if server.InputPolicy != "" {
		policy, err := strictyaml.Choose("policy", string(server.InputPolicy), policies)
		c.require(err == nil, "server.input_policy", "%w", err)
		server.InputPolicy = policy
	}
	c.part("server", &server.Config)
	c.duration("server.timer_lateness", server.TimerLateness)
	c.duration("server.encode_time", server.EncodeTime)
	c.require(server.Workers >= 1 && server.Workers <= MaxWorkers, "server.workers", "give 1 to %d", MaxWorkers)
	c.network("server.network", &server.Network)
	for i, action := range server.Script {
		path := "server.script." + strconv.Itoa(i)
		if action.Network != nil {
			c.require(action.Do == Doctor, path, "only doctor takes network")
			c.network(path+".network", action.Network)
		}
		c.duration(path+".at", action.At)
		c.duration(path+".down", action.Down)
		c.require(action.Do == Crash || action.Down == 0 && action.Worker == 0, path, "only crash takes down and worker")
		c.require(action.Worker >= 0 && action.Worker < server.Workers, path+".worker",
			"there is no worker %d: server.workers is %d, and they count from 0", action.Worker, server.Workers)
	}
}

func (c *checker) model(s *Scenario) {
	c.part("model", &s.Model.Options)
	size, side := s.Model.Size, s.Server.MaxFrameSide
	c.require(max(size.Width, size.Height) <= side, "model.size",
		"%v is larger than the limit of %dx%[2]d (server.max_frame_side)", size, side)
	const tooLong = "%d is more than the limit of %d frames a chunk (server.max_chunk_frames)"
	limit := s.Server.MaxChunkFrames
	c.require(s.Model.Frames <= limit, "model.frames", tooLong, s.Model.Frames, limit)
	c.require(s.Model.FirstFrames <= limit, "model.first_frames", tooLong, s.Model.FirstFrames, limit)
}

var keyInMessage = regexp.MustCompile(`[a-z_]+(\.[a-z_0-9]+)*`)

// part runs another package's check, and blames the first key in the file that its error names.
func (c *checker) part(path string, part any) {
	validator, ok := part.(interface{ Validate() error })
	if !ok || c.err != nil {
		return
	}
	err := validator.Validate()
	if err == nil {
		return
	}
	blamed := path
	for _, key := range keyInMessage.FindAllString(err.Error(), -1) {
		if first, _, _ := strings.Cut(key, "."); c.source.Has(path + "." + first) {
			blamed = path + "." + key
			break
		}
	}
	var located *strictyaml.Error
	if c.err = c.source.Errorf(blamed, "%w", err); errors.As(c.err, &located) {
		located.Path = path
	}
}

func (c *checker) clients(s *Scenario) {
	count := 0
	for i := range s.Clients {
		client := &s.Clients[i]
		path := "clients." + client.Name
		c.require(clientName.MatchString(client.Name), path, `a client's name takes up to 64 letters, digits, "_" and "-"`)
		c.require(!strings.EqualFold(client.Name, ServerName), path, "a client may have any name but %q", ServerName)
		c.require(client.Copies >= 0, path+".copies", "%d is negative", client.Copies)
		c.require(client.Copies != 0 || !c.source.Has(path+".copies"), path+".copies", "give at least 1, or remove the client")
		c.require(client.Copies != 0 || client.Stagger == 0, path+".stagger", "this needs copies")
		c.require(client.Copies != 0 || client.MeanGap == 0, path+".mean_gap", "this needs copies, the most that may arrive")
		c.require(client.Stagger == 0 || client.MeanGap == 0, path+".mean_gap", "give either stagger or mean_gap")
		count += min(max(client.Copies, 1), MaxClients+1)
		c.require(count <= MaxClients, path, "there are more than the limit of %d simulated clients", MaxClients)
		c.duration(path+".stagger", client.Stagger)
		c.duration(path+".mean_gap", client.MeanGap)
		c.duration(path+".stay", client.Stay)
		c.seed(path+".seed", client.Seed)
		c.host(path+".host", client.Host)
		client.Transport = cmp.Or(client.Transport, WebRTC)
		client.eachWay(func(path string, way Link) { c.link(s, path, way) })
		for line := 0; line < len(client.Script) && c.err == nil; line++ {
			c.action(client.linePath(line), &client.Script[line])
		}
	}
}

func (c *checker) link(s *Scenario, path string, link Link) {
	c.duration(path+".delay", link.Delay)
	c.duration(path+".jitter", link.Jitter)
	c.duration(path+".queue", link.Queue)
	c.duration(path+".burst", link.Burst)
	c.require(link.Burst == 0 || link.Burst >= time.Millisecond, path+".burst", "give a mean length of at least 1ms")
	c.readTrace(s, path+".trace", link.Trace)
	c.require(link.Rate > 0, path+".rate", "the rate must be positive; for a blackout write \"loss: 100%%\"")
}

// optionalKeys are never enough for a verb that needs a key.
var optionalKeys = []string{"hold", "value"}

func (c *checker) action(path string, action *Action) {
	index := slices.IndexFunc(verbRules, func(rule verbRule) bool { return rule.verb == action.Do })
	if c.require(index >= 0, path, "unknown verb %q", action.Do); index < 0 {
		return
	}
	rule, hasOne := verbRules[index], false
	for _, key := range strictyaml.NonZeroKeys(action) {
		hasOne = hasOne || slices.Contains(rule.keys, key) && !slices.Contains(optionalKeys, key)
		if !slices.Contains(rule.keys, key) && !slices.Contains([]string{"at", "do", "every", "times"}, key) {
			takes := strings.Join(slices.Concat(rule.keys, []string{"every", "times"}), ", ")
			c.require(false, path+"."+key, "%s does not take %q; it takes %s", action.Do, key, takes)
		}
	}
	if rule.needsOne && !hasOne {
		c.require(false, path, "%s needs %s", action.Do, strings.Join(slices.DeleteFunc(slices.Clone(rule.keys),
			func(key string) bool { return slices.Contains(optionalKeys, key) }), " or "))
	}
	c.duration(path+".at", action.At)
	c.duration(path+".hold", action.holdTime())
	c.seed(path+".seed", action.Seed)
	c.duration(path+".took", action.Took)
	c.duration(path+".every", action.Every)
	c.require(action.Every != 0 || !c.source.Has(path+".every"), path+".every", "the time between repeats must be positive")
	c.require(action.Times > 0 || action.Times == 0 && !c.source.Has(path+".times"), path+".times", "give at least 1, or remove the line")
	c.require(action.Times <= 1 || action.Every != 0, path+".times", `this needs "every", the time between repeats`)
	c.require(action.Do != StepTook && action.Do != StepInput || action.Every == 0, path+".every", "%s cannot repeat", action.Do)
	c.require(action.Bytes >= 0 && action.Bytes <= maxPayloadBytes, path+".bytes", "give 0 to %d", maxPayloadBytes)
	room := maxPayloadBytes
	for _, size := range action.Uploads {
		room -= min(size, maxPayloadBytes+1)
		c.require(size >= 0 && room >= 0, path+".uploads", "give sizes that add up to at most %d bytes", maxPayloadBytes)
	}
}

// names checks that each client's name is its own, and spells every mention of one as it is declared.
func (c *checker) names(s *Scenario) {
	var members, crowds []string
	seen := map[string]bool{}
	claim := func(owner, name string) {
		c.require(!seen[strings.ToLower(name)], "clients."+owner, "two clients are named %q; rename one", name)
		seen[strings.ToLower(name)] = true
	}
	for _, client := range s.Clients {
		if client.Copies > 0 {
			claim(client.Name, client.Name)
			crowds = append(crowds, client.Name)
		}
		for _, member := range client.members(0) {
			claim(client.Name, member.Name)
			members = append(members, member.Name)
		}
	}
	resolve := func(path string, name *string, valid []string) {
		if c.err != nil {
			return
		}
		chosen, err := strictyaml.Choose("client", *name, valid)
		if c.require(err == nil, path, "%w", err); err == nil && chosen != *name {
			*name = chosen
		}
	}
	for _, client := range s.Clients {
		for line := range client.Script {
			if action := &client.Script[line]; action.Of != "" {
				resolve(client.linePath(line)+".of", &action.Of, members)
			}
		}
	}
	subjects := slices.Concat(crowds, members, []string{ServerName})
	for i := range s.Expect {
		resolve("expect."+strconv.Itoa(i), &s.Expect[i].Subject, subjects)
		if s.Expect[i].OtherSubject != "" {
			resolve("expect."+strconv.Itoa(i), &s.Expect[i].OtherSubject, subjects)
		}
	}
}

// ranges refuses one in which nothing can be measured, where "== 0" would hold by itself.
func (c *checker) ranges(s *Scenario) {
	for i, expectation := range s.Expect {
		c.require(expectation.During.Start < s.Duration, "expect."+strconv.Itoa(i),
			"the range %v starts after the run, which lasts %v", expectation.During, s.Duration)
	}
}

func (c *checker) actionCount(s *Scenario) {
	var count int64
	for _, client := range s.Clients {
		for line, action := range client.Script {
			runs := int64(1)
			if action.Every > 0 {
				runs += int64(max(s.Duration-action.At, 0) / action.Every)
			}
			if action.Times > 0 {
				runs = min(runs, int64(action.Times))
			}
			if count += runs * int64(max(client.Copies, 1)); count > MaxActions {
				c.require(false, client.linePath(line),
					`with their repeats the scripts pass the limit of %d actions; raise "every" or set "times"`, MaxActions)
				return
			}
		}
	}
}
