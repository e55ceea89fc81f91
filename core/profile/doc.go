// Package profile measures how long a player's inputs take to reach a step, the
// sender and the player's screen, and writes that as JSON Lines in the format of
// flashdreams' input-latency profiles.
//
// A [Profiler] watches running sessions and keeps one file. A [Recorder] is the
// part that measures and encodes, for a program with a loop and a clock of its own.
package profile
