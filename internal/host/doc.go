// Package host makes every call into a model, and holds its answers to the contract.
//
// A Host is a model on its worker thread. Each caller has a Lane, which runs the
// one sequence of calls for a rollout, and the Host's scheduler chooses which
// lane goes next. Sessions drive their lanes in real time. Warm-up, render and
// doctor use a Player, which drives one as fast as it goes. A Replica loads and
// warms a Host, and does so again whenever its model is lost.
package host
