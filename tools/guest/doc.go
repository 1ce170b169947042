// Package guest is the program inside the container: its first process, which carries out every tool call. It trusts
// the host and distrusts the processes that it starts. It is no security boundary: it runs as their user, and the host
// believes nothing that it says. The host's binary must never link it.
package guest
