// Command sandbox-guest is the first process of every sandbox. The host mounts it into the container; it is not for
// running by hand.
package main

import (
	"os"

	"github.com/sandbox/sandbox/tools/guest"
)

func main() { os.Exit(guest.Main()) }
