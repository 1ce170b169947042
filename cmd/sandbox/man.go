package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) manCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "man DIR",
		Short:  "Write the man pages into a folder",
		Hidden: true,
		Args:   argsBetween(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return writeManPages(args[0], cmd.Root(), programVersion())
		},
	}
}

// writeManPages puts into dir a page for cmd and for each command beneath it.
func writeManPages(dir string, cmd *cobra.Command, version string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, sub := range cmd.Commands() {
		if !sub.IsAvailableCommand() {
			continue
		}
		if err := writeManPages(dir, sub, version); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, manPageName(cmd)+".1"), []byte(manPage(cmd, version)), 0o644)
}

func manPageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func manPage(cmd *cobra.Command, version string) string {
	var b strings.Builder
	fmt.Fprintf(&b, ".TH %q 1 \"\" %q \"Sandbox Manual\"\n", strings.ToUpper(manPageName(cmd)), "sandbox "+version)
	fmt.Fprintf(&b, ".SH NAME\n%s \\- %s\n", manPageName(cmd), escapeRoff(cmd.Short))
	section := func(title, text string) {
		text = strings.Trim(text, "\n")
		if text != "" {
			fmt.Fprintf(&b, ".SH %s\n.nf\n%s\n.fi\n", title, escapeRoff(text))
		}
	}
	section("SYNOPSIS", cmd.UseLine())
	section("DESCRIPTION", cmd.Long)
	const columns = 72
	section("OPTIONS", cmd.LocalFlags().FlagUsagesWrapped(columns)+cmd.InheritedFlags().FlagUsagesWrapped(columns))
	section("EXAMPLES", cmd.Example)
	related := cmd.Commands()
	if cmd.HasParent() {
		related = append([]*cobra.Command{cmd.Parent()}, related...)
	}
	b.WriteString(".SH SEE ALSO\n")
	for _, other := range related {
		if other.IsAvailableCommand() {
			fmt.Fprintf(&b, ".TP\n.BR %s (1)\n%s\n", manPageName(other), escapeRoff(other.Short))
		}
	}
	return b.String()
}

// escapeRoff keeps roff from reading text as requests, and from turning its hyphens and quotes into other characters.
func escapeRoff(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n", "\n\\&").Replace(text)
}
