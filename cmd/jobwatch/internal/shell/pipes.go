package shell

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Stage is a part of a pipeline other than its last. The shell drops its exit status.
type Stage struct {
	Commands   []Command
	start, end uint
}

// Stages returns the earlier stages of the line's pipelines. It leaves out pipelines whose status
// is only a question (after !, if or while), is never waited for, or belongs to a substitution.
func (l Line) Stages() (stages []Stage) {
	conditions := map[*syntax.Stmt]bool{}
	markConditions := func(statements []*syntax.Stmt) {
		for _, s := range statements {
			conditions[s] = true
		}
	}
	syntax.Walk(l.tree, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Word:
			return false
		case *syntax.IfClause:
			markConditions(node.Cond)
		case *syntax.WhileClause:
			markConditions(node.Cond)
		case *syntax.Stmt:
			return !node.Negated && !node.Background && !conditions[node]
		case *syntax.BinaryCmd:
			if isPipe(node) {
				stage := node.X
				if earlier, ok := stage.Cmd.(*syntax.BinaryCmd); ok && isPipe(earlier) { // a | b | c is (a | b) | c.
					stage = earlier.Y
				}
				stages = append(stages, Stage{l.commandsIn(stage), stage.Pos().Offset(), node.OpPos.Offset()})
			}
		}
		return true
	})
	slices.SortFunc(stages, func(a, b Stage) int { return cmp.Compare(a.end, b.end) })
	return stages
}

func isPipe(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }

// readsLastStatus finds a stage that would see the status of the probe's own command.
var readsLastStatus = regexp.MustCompile(`\$\{?\?|PIPESTATUS|pipestatus`)

// Probe learns the exit status of a line's stages. `set -o pipefail` would not do: dash lacks it, and
// it changes the line's own status and what && and || do.
type Probe struct {
	// Text is the line to run. Each stage, a subshell already, notes its status as it exits.
	Text string

	stages []Stage
	dir    string
}

// NewProbe rewrites the line so that it notes statuses in dir. They are the names of empty files, which
// even a full disk takes.
func NewProbe(l Line, dir string) Probe {
	p := Probe{stages: l.Stages(), dir: dir}
	insertions := map[uint]string{}
	for i, stage := range p.stages {
		if readsLastStatus.MatchString(l.text[stage.start:stage.end]) {
			continue
		}
		note := fmt.Sprintf("true 2>/dev/null >%s/stage.%d.$?", Quote(dir), i)
		// The inner subshell keeps the trap from a stage's exec, and from a trap of its own.
		insertions[stage.start] += "( trap " + Quote(note) + " EXIT; ( "
		insertions[stage.end] += " ) )"
	}
	var text strings.Builder
	for i := range len(l.text) {
		text.WriteString(insertions[uint(i)])
		text.WriteByte(l.text[i])
	}
	p.Text = text.String()
	return p
}

// Failure returns the program and the status of the first stage that failed, or a status of 0.
// SIGPIPE is no failure: it only means that a later stage had read enough.
func (p Probe) Failure() (program string, status int) {
	const sigpipe, sigpipeInKsh = 128 + 13, 256 + 13
	notes, _ := os.ReadDir(p.dir) // Without notes, no failure is known.
	first := len(p.stages)
	for _, note := range notes {
		var stage, noted int
		_, err := fmt.Sscanf(note.Name(), "stage.%d.%d", &stage, &noted)
		if err == nil && noted != 0 && noted != sigpipe && noted != sigpipeInKsh && stage < first {
			first, status = stage, noted
		}
	}
	if status == 0 {
		return "", 0
	}
	if commands := p.stages[first].Commands; len(commands) == 1 {
		return commands[0].Program(), status
	}
	return "a group of commands", status
}
