// Package compat holds the release's promises. Each test does the same thing to
// the release's binaries and to today's, and fails on any fact that was true of
// the release and is no longer. Run them with "make compat".
package compat
