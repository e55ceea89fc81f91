// Package e2e tests the worldtick binary from outside, as its users meet it:
// through a browser, other WebRTC clients and a balancer, all on loopback.
package e2e
