package main

import "github.com/spf13/cobra"

func (a *app) changeCommands() []*cobra.Command { return nil }
