package policy

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/profiles"
)

// foldForwards reads --forward. Each port counts as an --allow-host of that port of this machine.
func (r *Resolved) foldForwards() error {
	r.Forwards = nil
	for _, text := range slices.Concat(r.saved.Forward, r.flags.Forward) {
		port, valid := parsePort(text)
		if !valid {
			return fault.New(fault.Usage, fmt.Errorf("--forward %q is not a port", text),
				"Give one number from 1 to 65535, such as --forward 5432. The port is the same on both sides.")
		}
		if r.Profile.Network.Mode == profiles.NetworkNone {
			return fault.New(fault.Usage, fmt.Errorf("--forward %d: the profile %s has no network", port, r.Profile.Name),
				"Drop --forward, or choose a profile with a network, such as --profile untrusted.")
		}
		if service := r.serviceOn(port); service != "" {
			return fault.New(fault.Usage, fmt.Errorf("--forward %d: the service %s has that port of localhost", port, service),
				fmt.Sprintf("Drop --forward. To reach this machine's server too, allow and use %s:%d.", hostrule.Loopback, port))
		}
		if !slices.Contains(r.Forwards, port) {
			r.Forwards = append(r.Forwards, port)
		}
		r.allowByFlag(hostrule.Target{Host: hostrule.Loopback, Port: port}.String())
	}
	return nil
}

func parsePort(text string) (port uint16, valid bool) {
	number, err := strconv.ParseUint(text, 10, 16)
	return uint16(number), err == nil && number != 0
}

// serviceOn returns the name of the profile's service that listens on a port, or "" if none does.
func (r Resolved) serviceOn(port uint16) string {
	for _, service := range r.Profile.Services {
		if slices.Contains(service.Ports, port) {
			return service.Name
		}
	}
	return ""
}
