// Package shell reads a line of shell without running it.
package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Default is the shell of cron, and of `jobwatch run`.
const Default = "/bin/sh"

// IsPOSIX reports whether the shell at that path has the syntax of sh.
func IsPOSIX(shell string) bool {
	return IsExtended(shell) || slices.Contains([]string{"sh", "dash", "ash"}, path.Base(shell))
}

// IsExtended reports whether the shell at that path is sure to know bash's additions, such as &>.
func IsExtended(shell string) bool {
	return slices.Contains([]string{"bash", "ksh", "mksh", "zsh"}, path.Base(shell))
}

// Quote returns text as one word. Unlike [syntax.Quote] it uses only single quotes, and never doubles
// a backslash, so the escapes that cron removes come through it unchanged.
func Quote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./@+"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Line is a parsed line.
type Line struct {
	text string
	tree *syntax.File
}

// Parse reads a line as sh does, or with the additions of bash.
func Parse(text string, extended bool) (Line, error) {
	language := syntax.LangPOSIX
	if extended {
		language = syntax.LangBash
	}
	tree, err := syntax.NewParser(syntax.Variant(language)).Parse(strings.NewReader(text), "")
	return Line{text, tree}, err
}

// Commands returns the line's simple commands in order, without those inside substitutions.
func (l Line) Commands() []Command { return l.commandsIn(l.tree) }

func (l Line) commandsIn(root syntax.Node) (commands []Command) {
	syntax.Walk(root, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			words := make(Command, len(call.Args))
			for i, word := range call.Args {
				words[i] = strings.Trim(l.text[word.Pos().Offset():word.End().Offset()], `"'`)
			}
			commands = append(commands, words)
		}
		_, isWord := node.(*syntax.Word)
		return !isWord
	})
	return commands
}

// HasBackground reports whether the line starts something with &, and so does not wait for it.
func (l Line) HasBackground() bool {
	return l.hasStatement(func(s *syntax.Stmt) bool { return s.Background })
}

// RedirectsBoth reports whether the line has &> or &>>, which dash reads as & and a redirection.
func (l Line) RedirectsBoth() bool {
	return l.hasStatement(func(s *syntax.Stmt) bool {
		return slices.ContainsFunc(s.Redirs, func(r *syntax.Redirect) bool { return r.Op == syntax.RdrAll || r.Op == syntax.AppAll })
	})
}

func (l Line) hasStatement(matches func(*syntax.Stmt) bool) (found bool) {
	syntax.Walk(l.tree, func(node syntax.Node) bool {
		statement, ok := node.(*syntax.Stmt)
		found = found || ok && matches(statement)
		return !found
	})
	return found
}
