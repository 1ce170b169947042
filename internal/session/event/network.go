package event

import (
	"slices"
	"strings"
)

// Network is one connection, recorded when it is refused or ends.
type Network struct {
	// Host is host:port.
	Host     string  `json:"host"`
	Protocol string  `json:"protocol,omitempty"`
	Allowed  bool    `json:"allowed"`
	By       Decider `json:"by"`
	Reason   string  `json:"reason,omitempty"`
	// Method and URL are those of a request that was refused by itself. The URL has no query.
	Method string `json:"method,omitempty"`
	URL    string `json:"url,omitempty"`
	// Flag is the exact flag that would allow a refused connection, if one would.
	Flag string `json:"flag,omitempty"`
	// Command is the `sandbox allow` that does the same for a running session of another agent.
	Command  string `json:"command,omitempty"`
	Sent     int64  `json:"sent"`
	Received int64  `json:"received"`
	// Count is set when the record is the total of that many connections, in a flood.
	Count int `json:"count,omitempty"`
	// Opening marks a note, made before any byte moves, that a host is being contacted for the first time. The
	// connection's own record follows when it ends.
	Opening bool `json:"opening,omitempty"`
	// Process made the connection.
	Process Caller `json:"process,omitzero"`
}

// Why is Reason without the opening that only repeats the host and the verdict.
func (n Network) Why() string { return strings.TrimPrefix(n.Reason, n.Host+" is not allowed: ") }

// Explain is the host and Why.
func (n Network) Explain() string { return n.Host + ": " + n.Why() }

// ProtocolLookup is the protocol in a Network record of a name that was looked up. Only `sandbox vet` records those.
const ProtocolLookup = "dns"

// maxRefusals bounds the hosts that a terminal or a summary names; the journal has the rest.
const maxRefusals = 20

// Refusals has the first refusal of each host that was refused.
type Refusals []Network

// Add keeps a connection if it is the first refusal of its host and there is room, and reports whether it did.
func (r *Refusals) Add(n Network) bool {
	known := slices.ContainsFunc(*r, func(seen Network) bool { return seen.Host == n.Host })
	if n.Allowed || known || len(*r) >= maxRefusals {
		return false
	}
	*r = append(*r, n)
	return true
}
