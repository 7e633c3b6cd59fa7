package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// A Command is the words of a simple command, as written but for the quotes around them.
type Command []string

// wrapper is a program that runs the command which follows its own arguments.
type wrapper struct {
	// valued has the letters of its options that take a value.
	valued   string
	operands int
}

var wrappers = map[string]wrapper{
	"chronic": {}, "command": {}, "cronic": {}, "exec": {}, "nohup": {}, "run-one": {}, "setsid": {},
	"env": {valued: "uC"}, "ionice": {valued: "cn"}, "nice": {valued: "n"}, "runuser": {valued: "ug"}, "sudo": {valued: "ugp"},
	"time": {valued: "fo"}, "xargs": {valued: "InPd"},
	"chrt": {operands: 1}, "flock": {valued: "wE", operands: 1}, "taskset": {operands: 1}, "timeout": {valued: "ks", operands: 1},
}

var (
	interpreter = regexp.MustCompile(`^(?:(?:ba|da|k|z)?sh|bun|deno|java|lua|node|nodejs|perl|php|python|ruby|tsx)[\d.]*$`)
	script      = regexp.MustCompile(`^[\w./~${}-]+\.(?:sh|[cm]?js|ts|jar|lua|pl|php|py|rb)$`)
)

// Unwrapped returns what the command runs in the end: backup.sh for `nice -n 5 flock lock backup.sh`.
func (c Command) Unwrapped() Command {
	w, wraps := wrappers[path.Base(c[0])]
	for i := 1; wraps && i < len(c); i++ {
		switch word := c[i]; {
		case word == "-c" && !strings.Contains(w.valued, "c"), strings.HasPrefix(word, "--") && word != "--" && !strings.Contains(word, "="):
			return c // What follows may be a line of shell, or an option's value.
		case len(word) == 2 && word[0] == '-' && strings.Contains(w.valued, word[1:]):
			i++
		case strings.HasPrefix(word, "-"), strings.Contains(word, "="):
		case w.operands > 0:
			w.operands--
		default:
			return c[i:].Unwrapped()
		}
	}
	return c
}

// Program returns the file name of the program that the command runs, or of the script that an
// interpreter runs. It is never another argument, which could be a secret.
func (c Command) Program() string {
	c = c.Unwrapped()
	program := path.Base(c[0])
	if !interpreter.MatchString(program) || len(c) == 1 {
		return program
	}
	if !strings.HasPrefix(c[1], "-") {
		return path.Base(c[1])
	}
	if i := slices.IndexFunc(c, script.MatchString); i >= 0 {
		return path.Base(c[i])
	}
	return program
}
