//go:build prebuilt

package guestbin

import "embed"

// The Makefile fills this folder. Without the build tag, what an earlier build left there is never picked up.
//
//go:embed prebuilt/guest-linux-*
var binaries embed.FS

func prebuilt(name string) (embeddedFile, error) {
	f, err := binaries.Open("prebuilt/" + name)
	if err != nil {
		return nil, err
	}
	return f.(embeddedFile), nil
}
