package profiles

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sandbox/sandbox/internal/hostrule"
)

func (a *Agent) read(root value) error {
	err := root.mapping(fields{
		"description": scalar(&a.Description, anyText),
		"needs":       list(&a.Needs, word),
		"install":     sequence(&a.Install, shellLine),
		"check":       scalar(&a.Check, shellLine),
		"command":     sequence(&a.Command, verbatim),
		"continue":    sequence(&a.Continue, verbatim),
		"hosts":       list(&a.Hosts, allowedHost),
		"sign_in":     list(&a.SignIn, allowedHost),
		"credentials": func(v value) error { return v.items(a.readCredential) },
		"env":         a.readEnv,
		"files":       func(v value) error { return v.pairs(a.readFile) },
	})
	if err == nil && (len(a.Command) == 0 || a.Command[0] == "") {
		return errors.New("an agent needs `command`, as in `command: [/sandbox-agent/bin/NAME]`")
	}
	return err
}

func (a *Agent) readCredential(v value) error {
	var c AgentCredential
	readRequest := func(v value) error {
		var r Rule
		err := v.mapping(fields{"methods": someOf(&r.Methods, hostrule.ParseMethod), "paths": someOf(&r.Paths, hostrule.ParsePathPattern)})
		if err == nil && len(r.Paths) == 0 {
			return errors.New("a request needs `paths`")
		}
		c.Requests = append(c.Requests, r)
		return err
	}
	err := v.mapping(fields{
		"env":                 scalar(&c.Env, variable),
		"url":                 scalar(&c.URL, baseURL),
		"url_env":             scalar(&c.URLEnv, variable),
		"requests":            func(v value) error { return v.items(readRequest) },
		"parameters":          list(&c.Parameters, word),
		"args":                sequence(&c.Args, agentTemplate),
		"subscription_prefix": scalar(&c.SubscriptionPrefix, word),
	})
	if err != nil {
		return err
	}
	if c.Env == "" || c.URL == "" || len(c.Requests) == 0 {
		return errors.New("a credential needs `env`, `url` and `requests`")
	}
	a.Credentials = append(a.Credentials, c)
	return nil
}

func (a *Agent) readEnv(v value) error {
	if err := variables(&a.Env)(v); err != nil {
		return err
	}
	// Each value must also be a template that works.
	var ignored string
	check := scalar(&ignored, agentTemplate)
	return v.pairs(func(_, item value) error { return check(item) })
}

func (a *Agent) readFile(key, item value) error {
	name := filepath.Clean(strings.TrimPrefix(key.node.Value, "~/"))
	if !filepath.IsLocal(name) || name == "." {
		return key.errorf("%q is not a file in the home folder; write a path such as .config/NAME/settings.json", key.node.Value)
	}
	var text string
	if err := scalar(&text, agentTemplate)(item); err != nil {
		return err
	}
	if a.Files == nil {
		a.Files = map[string]string{}
	}
	a.Files[name] = text
	return nil
}

func baseURL(s string) (string, error) {
	if _, err := hostrule.ParseBaseURL(s); err != nil {
		return "", fmt.Errorf("the address %w", err)
	}
	return s, nil
}

// agentTemplate tries a template out, so that a mistake in it is reported with its line.
func agentTemplate(s string) (string, error) {
	_, err := AgentFacts{}.Fill(s)
	return s, err
}
