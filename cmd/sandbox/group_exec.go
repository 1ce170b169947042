package main

import "github.com/spf13/cobra"

func (a *app) execCommands() []*cobra.Command { return nil }
