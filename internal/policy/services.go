package policy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox/sandbox/profiles"
)

// describeServices says what each service runs, without the values of its variables.
func describeServices(p profiles.Profile) []string {
	var descriptions []string
	for _, s := range p.Services {
		facts := []string{"image " + s.Image, "ports " + portsText(s.Ports)}
		if len(s.Command) > 0 {
			facts = append(facts, fmt.Sprintf("command %q", s.Command))
		}
		if len(s.Env) > 0 {
			facts = append(facts, "variables "+strings.Join(slices.Sorted(maps.Keys(s.Env)), ", "))
		}
		if len(s.Scratch) > 0 {
			facts = append(facts, fmt.Sprintf("scratch %q", s.Scratch))
		}
		descriptions = append(descriptions, fmt.Sprintf("%s (%s)", s.Name, strings.Join(facts, "; ")))
	}
	return descriptions
}

// serviceValues adds the variables that a service of both profiles has in both, with different values.
func (c *comparison) serviceValues(from, to profiles.Profile) {
	forSharedServices(from, to, func(old, now profiles.Service) {
		c.values("services."+old.Name+".env.", old.Env, now.Env)
	})
}

func (c *comparison) serviceTimeouts(from, to profiles.Profile) {
	forSharedServices(from, to, func(old, now profiles.Service) {
		c.add("services."+old.Name+".start_timeout", durationText(old.StartTimeout), durationText(now.StartTimeout), unranked)
	})
}

// forSharedServices calls do for each service that both profiles have under one name.
func forSharedServices(from, to profiles.Profile, do func(old, now profiles.Service)) {
	for _, old := range from.Services {
		i := slices.IndexFunc(to.Services, func(s profiles.Service) bool { return s.Name == old.Name })
		if i >= 0 {
			do(old, to.Services[i])
		}
	}
}

// serviceVariables returns the variables of all the services, as NAME=VALUE.
func serviceVariables(p profiles.Profile) []string {
	var variables []string
	for _, s := range p.Services {
		for name, value := range s.Env {
			variables = append(variables, name+"="+value)
		}
	}
	return variables
}

func portsText(ports []uint16) string {
	texts := make([]string, len(ports))
	for i, port := range ports {
		texts[i] = strconv.Itoa(int(port))
	}
	return strings.Join(texts, ", ")
}
