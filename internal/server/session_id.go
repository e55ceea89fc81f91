package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
)

// sessionIDs is the key that turns sessions' numbers into names that cannot be
// guessed, and that mean nothing to another server.
type sessionIDs [16]byte

func (key *sessionIDs) sign(text string) []byte {
	mac := hmac.New(sha256.New, key[:])
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func (key *sessionIDs) of(session int) string {
	return fmt.Sprintf("%d-%x", session, key.sign(strconv.Itoa(session))[:12])
}

func (key *sessionIDs) parse(id string) (session int, ok bool) {
	number, _, _ := strings.Cut(id, "-")
	session, err := strconv.Atoi(number)
	return session, err == nil && hmac.Equal([]byte(id), []byte(key.of(session)))
}

// another returns a key whose names cannot be told from this one's.
func (key *sessionIDs) another() sessionIDs { return sessionIDs(key.sign("another")) }
