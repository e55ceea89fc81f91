package scenario

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"time"
)

// The moments that a script's times can count from.
const (
	FromArrival   = "arrival"
	FromAdmission = "admission"
)

// Everyone returns the clients in the file's order, with each crowd spelled out.
func (s *Scenario) Everyone() []Client {
	var everyone []Client
	for _, client := range s.Clients {
		everyone = append(everyone, client.members(s.Seed)...)
	}
	return everyone
}

// Crowds returns the names of each crowd's members, by the crowd's name.
func (s *Scenario) Crowds() map[string][]string {
	crowds := map[string][]string{}
	for _, client := range s.Clients {
		for i := range client.Copies {
			crowds[client.Name] = append(crowds[client.Name], client.memberName(i))
		}
	}
	return crowds
}

func (c *Client) memberName(index int) string { return fmt.Sprintf("%s-%d", c.Name, index+1) }

func (c *Client) members(seed uint64) []Client {
	if c.Copies == 0 {
		return []Client{*c}
	}
	// The name is in the seed so that another crowd changes nothing in this one.
	chance := rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(c.Name)))))
	members, arrival := make([]Client, c.Copies), time.Duration(0)
	for i := range members {
		member := *c
		member.Name, member.delay, member.Copies = c.memberName(i), arrival, 0
		members[i] = member
		arrival += c.Stagger + time.Duration(chance.ExpFloat64()*float64(c.MeanGap)).Round(time.Millisecond)
	}
	return members
}

// MayMissTheRun reports whether chance or the waiting line decides when the
// client's script runs, so that the run may end before it has done anything.
func (c *Client) MayMissTheRun() bool { return c.MeanGap > 0 || c.ScriptFrom == FromAdmission }

// BeforeAdmission returns the client with only the lines that count from its arrival.
func (c *Client) BeforeAdmission() *Client { return c.keeping(false, c.delay) }

// AfterAdmission returns the client with only the lines that count from its
// admission, which was at the given time.
func (c *Client) AfterAdmission(at time.Duration) *Client { return c.keeping(true, at) }

func (c *Client) keeping(afterAdmission bool, delay time.Duration) *Client {
	part := &Client{delay: delay}
	if c.ScriptFrom != FromAdmission && !afterAdmission {
		part.Script = c.Script
	} else if c.ScriptFrom == FromAdmission {
		for _, action := range c.Script {
			if arrives := action.Do == Connect || action.Do == Watch; arrives != afterAdmission {
				part.Script = append(part.Script, action)
			}
		}
	}
	return part
}
