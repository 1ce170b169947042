package event

import "slices"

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
