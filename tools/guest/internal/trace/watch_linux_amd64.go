package trace

import "golang.org/x/sys/unix"

// arm64 lacks these calls.
func init() {
	fileCalls[unix.SYS_OPEN] = fileCall{folder: none, path: 0, flags: 1}
	fileCalls[unix.SYS_CREAT] = fileCall{folder: none, path: 0, flags: none}
	fileCalls[unix.SYS_RENAME] = fileCall{folder: none, path: 1, flags: none}
	fileCalls[unix.SYS_LINK] = fileCall{folder: none, path: 1, flags: none}
	fileCalls[unix.SYS_SYMLINK] = fileCall{folder: none, path: 1, flags: none}
}
