// Package sandbox runs tools in a container that sees a folder as a trust profile allows. It runs on the host and
// distrusts the container and the folder. It asks nobody and approves nothing: the caller's word is the user's, and
// only the profile's mounts, limits and network bound what a call does. Package runner puts a model behind a gate.
//
// # The API
//
// These names, with their fields and methods, are for your program, and keep working in every later release:
//
//   - To run things: [Start] takes [Options] and returns a [Sandbox], which runs a [Command] or a tool call.
//   - To follow what happens: [Event].
//   - To find a stored session: [List] returns an [Info] for each.
//   - To review and apply: [Sandbox.Changes] and [OpenChanges] return [Changes], which lists each [File], applies with
//     [ApplyOptions], and takes an apply back with [UndoOptions] and [Undone].
//   - To tell errors apart: [KindOf] returns an [ErrorKind], and the variables that start with Err go with [errors.Is].
//
// # Everything else
//
// Ignore the other names, such as Session, Config, Plan and Review. They are exported because the sandbox command and
// package runner are built on them, and may change in any release. The comment of each says so.
package sandbox
