package main

import (
	"github.com/spf13/cobra"

	"github.com/sandbox/sandbox/internal/session"
)

// keepSessionInHints has the hints of cmd's errors name the session that the user named. ids is filled when the
// arguments are read.
func keepSessionInHints(cmd *cobra.Command, ids *[]string) {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		if len(*ids) == 0 {
			return err
		}
		return session.NameInHint(err, (*ids)[0])
	}
}
