//go:build !prebuilt

package guestbin

import "io/fs"

func prebuilt(string) (embeddedFile, error) { return nil, fs.ErrNotExist }
