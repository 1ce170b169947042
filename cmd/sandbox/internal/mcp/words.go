package mcp

import (
	"strings"

	"github.com/spf13/pflag"
)

// ParseWords sets flags from the arguments of `mcp add`, and returns the other words. As in Gemini CLI, flags may
// stand anywhere before --, and an unknown one after the name and the command belongs to that command.
func ParseWords(flags *pflag.FlagSet, args []string) (words []string, err error) {
	var ours []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			words = append(words, args[i+1:]...)
			break
		}
		name, _, hasValue := strings.Cut(arg, "=")
		flag := lookUp(flags, name)
		hasNameAndCommand := len(words) >= 2
		if flag == nil && (hasNameAndCommand || !strings.HasPrefix(name, "-")) {
			words = append(words, arg)
			continue
		}
		// An unknown flag that comes earlier counts as ours, so that Parse refuses it.
		ours = append(ours, arg)
		valueFollows := flag != nil && !hasValue && flag.NoOptDefVal == ""
		if valueFollows && i+1 < len(args) {
			i++
			ours = append(ours, args[i])
		}
	}
	return words, flags.Parse(ours)
}

// lookUp returns the flag that is written as --name or -n, or nil.
func lookUp(flags *pflag.FlagSet, written string) *pflag.Flag {
	if name, isLong := strings.CutPrefix(written, "--"); isLong {
		return flags.Lookup(name)
	}
	if len(written) == 2 && written[0] == '-' {
		return flags.ShorthandLookup(written[1:])
	}
	return nil
}
