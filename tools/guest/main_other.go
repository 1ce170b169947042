//go:build !linux

package guest

import (
	"fmt"
	"os"
)

// Main fails: containers run Linux.
func Main() int {
	fmt.Fprintln(os.Stderr, "sandbox-guest: this program runs only on Linux")
	return 1
}
