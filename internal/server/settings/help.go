package settings

import "github.com/worldtick/worldtick/internal/models/backend"

type entry struct{ key, help string }

// common are the settings that most people need, which --help lists first.
var common = []string{"listen", "token_file", "max_sessions", "max_waiting", "input_policy", "reload"}

// groups give each setting its line in --help and in docs/reference/settings.md. Tests
// keep them in step with the structs and with that page. A word in backquotes
// names the flag's value.
var groups = []struct {
	title   string
	entries []entry
}{
	{"Model", []entry{
		{"model", "`NAME` of a built-in model: flyover, pattern or tiny; flyover if there is no worker either"},
		{"model_opt", "an option of the built-in model, as `KEY=VALUE`; repeat it for more"},
		{"backend", backend.Usage},
		{"worker", "the command of a model in another process; on the command line it follows --"},
		{"workers", "copies of the model to run; one, or one for each of the devices, if not set"},
		{"devices", "GPU `CARDS` such as 0,1,2,3, divided evenly between the workers"},
		{"reload", "restart the worker when its Python source changes"},
		{"warmup_chunks", "chunks to make before the first player is admitted; -1 for the model's own number"},
		{"load_timeout", "limit on loading and warm-up together"},
		{"start_timeout", "limit on a rollout's start"},
		{"step_timeout", "limit on one step"},
		{"liveness_timeout", "how long a worker may be silent between calls"},
		{"max_step_failures", "failed steps in a row that close a session"},
	}},
	{"Sessions", []entry{
		{"max_sessions", "players at once on all workers together, up to what the model can hold"},
		{"max_waiting", "length of the line for a place"},
		{"max_per_visitor", "places and spots in line that one address may hold; 0 for no limit"},
		{"input_policy", "`POLICY` for inputs: aligned keeps the length of holds, eager answers sooner, rewind soonest; if not set, the model's own or aligned"},
		{"seed", "every rollout's seed, unless its player gives one; -1 for a random one each time"},
		{"playout_margin", "share of the spread of step times by which a step starts early; less is lower latency and more freezes"},
		{"resume_grace", "how long a world waits for its player after a reload or a lost connection"},
		{"time_limit", "end a session this long after it got its place"},
		{"idle_limit", "end a session this long after its latest input"},
		{"connect_timeout", "how long an offer may take to connect"},
		{"silence_timeout", "how long a player may send nothing"},
		{"max_spectators", "spectators for each session; 0 for none"},
		{"private_sessions", "let a session be watched only through its player's link"},
	}},
	{"Access", []entry{
		{"listen", "`HOST:PORT` for the page and for media; port 0 takes a free one"},
		{"token_file", "`FILE` with the token that clients must show"},
		{"allow_anonymous", "listen beyond loopback with no token"},
		{"tls_cert", "PEM `FILE` with the certificate chain, for HTTPS"},
		{"tls_key", "PEM `FILE` with the certificate's key"},
		{"allowed_hosts", "the server's DNS `NAMES`; *.example.com covers a domain, and * any name"},
		{"allowed_origins", "`ORIGINS` of other sites whose pages may call the server"},
		{"embed_origins", "`ORIGINS` of sites that may show the player, such as https://*.example.com"},
		{"trusted_proxies", "`ADDRESSES` or ranges of proxies whose X-Forwarded-For names the client"},
		{"path_prefix", "`PATH` to serve under, for a proxy that does not strip it"},
		{"content_security_policy", "a `POLICY` in place of the built-in one"},
		{"web_dir", "`DIR` that replaces the page (request_session.html) and its files"},
	}},
	{"Media", []entry{
		{"ice_bind", "put media on this one `IP` of the machine"},
		{"ice_port", "UDP port for media, if not the number of the HTTP port"},
		{"public_address", "the `ADDRESS` at which players reach the server through 1:1 NAT"},
		{"public_port", "the port at which they reach it, if not the same as inside"},
		{"ice_servers", "STUN and TURN `URLS`, such as turn:HOST:3478"},
		{"turn_secret_file", "`FILE` with the secret shared with the TURN servers, or with the password of turn_username"},
		{"turn_username", "a fixed TURN user's `NAME`, in place of short-lived credentials"},
		{"turn_lifetime", "how long TURN credentials last"},
		{"min_bitrate", "lowest video bitrate, in bits a second"},
		{"start_bitrate", "video bitrate until the network has been measured"},
		{"max_bitrate", "highest video bitrate"},
		{"keyframe_interval", "least time between keyframes that a viewer asks for"},
		{"playout_delay", "longest that a player's browser may hold a frame to smooth jitter"},
	}},
	{"Operations", []entry{
		{"profile", "write input latencies to this JSONL `FILE`"},
		{"record", "save each session as a scenario in this `DIR`"},
		{"log_format", "`FORMAT` of the log: text or json"},
		{"log_level", "least `LEVEL` that is logged: debug, info, warn or error"},
		{"perf_log_every", "log a performance line for every nth chunk; 0 for never"},
		{"pprof", "serve Go's profiles under /debug/pprof/, behind the token"},
		{"drain_timeout", "how long players may go on after SIGTERM"},
		{"shutdown_timeout", "how long the model may then take to close; 0 for no limit"},
	}},
	{"Limits", []entry{
		{"max_offer_bytes", "size of an offer"},
		{"max_upload_bytes", "size of an offer's files together, or of a request to a model's route"},
		{"max_image_pixels", "width times height of an uploaded image; 0 for no limit"},
		{"max_uploads", "uploads under way at once; stalled ones give way, and others wait for header_timeout at most"},
		{"max_route_calls", "calls to the model's routes at once, likewise; 0 for no limit"},
		{"max_message_bytes", "size of a player's message"},
		{"max_messages_per_second", "messages from one player in a second"},
		{"max_buffered_events", "inputs waiting for a step; releases are never refused"},
		{"max_frame_side", "width or height of a frame"},
		{"max_chunk_frames", "frames in a chunk"},
		{"max_connections", "HTTP connections at once; idle ones give way"},
		{"header_timeout", "limit on reading a request's headers"},
		{"request_timeout", "limit on reading a request, and on writing its answer"},
		{"keep_alive_timeout", "how long an idle HTTP connection stays open"},
	}},
}
