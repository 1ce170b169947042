package profiles

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxServices         = 8
	defaultStartTimeout = time.Minute
)

// Service is a server, such as a database, that runs beside the session in a container of its own.
type Service struct {
	// Name is the host name under which the session reaches it.
	Name  string   `json:"name"`
	Image string   `json:"image"`
	Ports []uint16 `json:"ports"`
	// Command takes the place of the image's command, and follows its entrypoint.
	Command []string          `json:"command,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// Scratch lists folders that it can write, beside the image's volumes.
	Scratch []string `json:"scratch,omitempty"`
	// StartTimeout is how long its ports may take to answer.
	StartTimeout time.Duration `json:"start_timeout"`
}

var serviceName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}$`)

// readServices keeps the services in order of name. One replaces the parent's of its name, and `none` drops that.
func (p *Profile) readServices(v value) error {
	err := v.pairs(func(key, item value) error {
		name := key.node.Value
		if !serviceName.MatchString(name) || name == "localhost" || name == "sandbox" {
			return key.errorf("%q cannot name a service; use small letters, digits, - and _, as in db, but not localhost or sandbox", name)
		}
		p.Services = slices.DeleteFunc(p.Services, func(old Service) bool { return old.Name == name })
		if item.node.Value == "none" {
			return nil
		}
		service := Service{Name: name, StartTimeout: defaultStartTimeout}
		err := service.read(item)
		p.Services = append(p.Services, service)
		return err
	})
	if err == nil && len(p.Services) > maxServices {
		return fmt.Errorf("a profile has at most %d services", maxServices)
	}
	slices.SortFunc(p.Services, func(a, b Service) int { return strings.Compare(a.Name, b.Name) })
	return err
}

func (s *Service) read(v value) error {
	err := v.mapping(fields{
		"image":         scalar(&s.Image, serviceImage),
		"ports":         list(&s.Ports, servicePort),
		"command":       sequence(&s.Command, verbatim),
		"env":           variables(&s.Env),
		"scratch":       list(&s.Scratch, scratchFolder),
		"start_timeout": scalar(&s.StartTimeout, duration),
	})
	if err == nil && (s.Image == "" || len(s.Ports) == 0) {
		return errors.New("a service needs `image` and `ports`, as in {image: \"postgres:17\", ports: [5432]}")
	}
	return err
}

func serviceImage(s string) (string, error) {
	if s == "" || s == "auto" || s == "host" || strings.ContainsAny(s[:1], "./~") {
		return "", fmt.Errorf("%q is not the name of an image, such as postgres:17", s)
	}
	return word(s)
}

func servicePort(s string) (uint16, error) {
	port, err := strconv.ParseUint(s, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%q is not a port; give the one number on which the service listens, such as 5432", s)
	}
	return uint16(port), nil
}

func scratchFolder(s string) (string, error) {
	if !path.IsAbs(s) || path.Clean(s) == "/" {
		return "", fmt.Errorf("%q is not a folder beneath /, such as /var/cache/app", s)
	}
	return path.Clean(s), nil
}
