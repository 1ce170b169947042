package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/sandbox/sandbox/internal/policy/rules"
	"github.com/sandbox/sandbox/internal/termtext"
	"github.com/sandbox/sandbox/runner/internal/model/schema"
	"github.com/sandbox/sandbox/tools"
)

// The bounds of one server's list.
const (
	maxPages       = 100
	maxTools       = 256
	maxName        = 256
	maxDescription = 8 << 10
	maxDeclared    = 1 << 20
)

// maxAlias leaves a tool's name its prefix whole, however the rest of it is cut.
const maxAlias = 32

// prefix starts the names of a server's tools. It holds "__" only at its end, and no built-in tool's name does at all,
// so a server cannot name a tool of anyone else's, nor match another's SERVER__* rule.
func prefix(alias string) string {
	words := strings.FieldsFunc(alias, func(r rune) bool {
		return r != '-' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	fitted := strings.Join(words, "_")
	// A tool's name may not start with a digit or a hyphen.
	if fitted == "" || schema.Name(fitted[:1]) != fitted[:1] {
		fitted = "mcp-" + fitted
	}
	if fitted != alias || len(alias) > maxAlias {
		// The hash keeps apart two aliases that were fitted alike.
		sum := sha256.Sum256([]byte(alias))
		suffix := fmt.Sprintf("-%x", sum[:4])
		fitted = fitted[:min(len(fitted), maxAlias-len(suffix))] + suffix
	}
	return fitted + "__"
}

// catalog gathers the tools that one server offers.
type catalog struct {
	*server
	found []Tool
	size  int
}

// list reads the server's tools, page by page.
func (s *server) list(ctx context.Context, conn *connection) ([]Tool, error) {
	c, cursor := &catalog{server: s}, ""
	for pages := 1; ; pages++ {
		page, err := conn.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		refusal, refused := errors.AsType[*jsonrpc.Error](err)
		if pages == 1 && refused && refusal.Code == jsonrpc.CodeMethodNotFound {
			return nil, nil // It has only resources or prompts.
		}
		if err != nil {
			return nil, err
		}
		for _, tool := range page.Tools {
			if !c.add(tool) {
				s.reporter.warn(fmt.Sprintf("only its first %d tools are offered: the limit is %d, in %d MiB; choose with includeTools",
					len(c.found), maxTools, maxDeclared>>20))
				return c.found, nil
			}
		}
		if page.NextCursor == "" {
			return c.found, nil
		}
		if page.NextCursor == cursor || pages == maxPages {
			s.reporter.warn(fmt.Sprintf("its list of tools does not end, and was read up to page %d", pages))
			return c.found, nil
		}
		cursor = page.NextCursor
	}
}

// add takes a tool unless it is unwanted or unusable, and reports whether there was room.
func (c *catalog) add(tool *sdk.Tool) bool {
	secrets := c.reporter.secrets
	if tool.Name == "" || len(tool.Name) > maxName || secrets.String(tool.Name) != tool.Name {
		c.reporter.warn(fmt.Sprintf("the tool %.80q is not offered: a name has 1 to %d bytes, and no secret", secrets.String(tool.Name), maxName))
		return true
	}
	name := schema.Name(c.prefix + tool.Name)
	if !c.wants(tool.Name, name) {
		return true
	}
	if slices.ContainsFunc(c.found, func(t Tool) bool { return t.Name == name }) {
		c.reporter.warn(fmt.Sprintf("it lists more than one tool as %s; the first is offered", name))
		return true
	}
	parameters, _ := json.Marshal(tool.InputSchema) // It was JSON a moment ago.
	fitted := schema.Fit([]tools.Declaration{{
		Name: name, Description: termtext.Clip(secrets.String(tool.Description), maxDescription), Schema: secrets.Bytes(parameters),
	}})
	if len(fitted.Skipped) > 0 {
		c.reporter.warn(c.reporter.quotable(fitted.Skipped[0]))
		return true
	}
	d := fitted.Declarations[0]
	c.size += len(d.Description) + len(d.Schema)
	if c.size > maxDeclared || len(c.found) == maxTools {
		return false
	}
	c.found = append(c.found, Tool{Declaration: d, Server: c.entry.Name, Original: tool.Name, Trusted: c.entry.Trust, server: c.server})
	return true
}

// wants applies the settings. An exclusion counts however it spells the tool, since a miss would go unnoticed.
func (c *catalog) wants(original, name string) bool {
	has := func(list []string) bool { return slices.Contains(list, original) || slices.Contains(list, name) }
	if c.entry.IncludeTools != nil && !has(c.entry.IncludeTools) {
		return false
	}
	if has(c.entry.ExcludeTools) || !c.rules.Offers(name) {
		return false
	}
	exclusions := rules.Set{Exclude: c.rules.Exclude}
	return exclusions.Offers(c.entry.Name + "__" + original)
}
