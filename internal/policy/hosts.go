package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox/sandbox/internal/fault"
	"github.com/sandbox/sandbox/internal/hostrule"
	"github.com/sandbox/sandbox/internal/policy/trust"
	"github.com/sandbox/sandbox/profiles"
)

// RememberedHosts returns the hosts that the user has allowed for good in this workspace, those of this session included.
func (r Resolved) RememberedHosts() []string {
	state, err := r.folder().store().Read()
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(state.Records[r.Workspace].Hosts, func(entry string) bool {
		_, err := hostrule.Parse(entry)
		return err != nil
	})
}

// RememberHost adds to RememberedHosts.
func (r Resolved) RememberHost(entry string) error {
	if r.URL != nil {
		return errors.New("hosts are remembered for a folder, and this is a URL")
	}
	rule, err := hostrule.Parse(entry)
	if err != nil {
		return err
	}
	return r.folder().store().Update(r.Workspace, func(record *trust.Record) {
		if !slices.Contains(record.Hosts, rule.String()) {
			record.Hosts = append(record.Hosts, rule.String())
		}
	})
}

// FlaggedHosts returns the entries of the profile's network.allow that only --allow-host put there.
func (r Resolved) FlaggedHosts() []string { return r.flagged }

func (r *Resolved) foldHosts() error {
	r.flagged = nil
	for _, entry := range slices.Concat(r.saved.Hosts, r.flags.AllowHosts) {
		rule, err := hostrule.Parse(entry)
		if err != nil {
			return fmt.Errorf("--allow-host: %w", err)
		}
		if r.Profile.Network.Mode == profiles.NetworkNone {
			return fault.New(fault.Usage, fmt.Errorf("--allow-host %s: the profile %s has no network", entry, r.Profile.Name),
				"Drop --allow-host, or choose a profile with a network, such as --profile untrusted.")
		}
		r.allowByFlag(rule.String())
		host, _, _ := strings.Cut(rule.String(), ":")
		if host == "localhost" {
			r.notice("localhost is the container itself. To reach this machine, use --forward PORT, or allow and use %s:PORT.", hostrule.Loopback)
		}
	}
	return nil
}

// allowByFlag adds an entry to the profile's network.allow and to FlaggedHosts, unless the profile has it already.
func (r *Resolved) allowByFlag(entry string) {
	network := &r.Profile.Network
	if !slices.Contains(network.Allow, entry) {
		network.Allow = append(slices.Clip(network.Allow), entry)
		r.flagged = append(r.flagged, entry)
	}
}
