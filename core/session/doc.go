// Package session holds the rules of one player's session, and the Manager that
// admits sessions and runs them on one or more replicas of a model.
//
// # The machine and its runner
//
// A session's rules are a state machine with no goroutine, lock, clock or I/O. It
// is given an event and the time, and answers with effects: send this message,
// play this frame, ask for this step. A runner owns one machine, feeds it from a
// mailbox and one timer, and carries the effects out. So the server and the
// simulator run the same rules, and a test can run them with no clock at all.
//
// A machine has three kinds of state, which change apart from each other.
//
// # The place
//
// A session is in line, or has a place on a worker. Only with a place does it
// have a rollout. Its time limit and its idle limit count from then.
//
//	in line --a place is free--> placed --> closed
//
// # The link
//
//	             the channel opens          lost or silent, with resume_grace
//	connecting ---------------------> open -----------------------------------> detached
//	     ^                              |                                           |
//	     +------- a resume token or a place token comes on a new connection --------+
//
// Each state has a time limit: connect_timeout, silence_timeout, resume_grace.
// Steps begin only while the link is open. Leaving that state releases every key.
//
// # The rollout
//
//	empty --> starting --> ready --> stepping --> finishing --> playing out --> resting
//	             |           ^                        |               |
//	             v           +------------------------+               v
//	      failed to start                                           closed
//
// In ready, the machine chooses the next input window. The step begins when that
// window ends, which is as late as the playout queue allows, so that it gets the
// newest input. Stepping lasts until the frames come, and finishing until the
// model's work after them is done. A complete rollout plays out its queue, and
// then closes the session, or rests until the next prompt if the model stays open.
//
// The worker's scheduler may invite a ready session to step early, to join a
// batch or make room for another, or to remake its latest chunk in spare time.
// A remake goes through
// stepping and finishing too, and its frames replace queued ones.
//
// A reset begins a new generation at empty, from any phase. A call that is under
// way cannot be taken back, so it is marked stale and its answer is thrown away.
//
// # Two clocks
//
// Input is sampled in windows at the input rate, and frames leave at the video
// rate. A step joins the two: it takes one window, and adds any number of frames
// to the playout queue. When the model falls behind, the input clock skips ahead
// and the queue starts again from the next frame, so a stall adds no lasting delay.
package session
