package importer

import (
	"regexp"
	"strings"

	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// maxCommand is the most bytes of a command, with its input, that Debian's cron takes. At one more, it
// ignores the whole file.
const maxCommand = 998

// cronie lets a dash before the schedule keep a run out of the log, and -n before the command keep a good one out of the mail.
const (
	schedulePart = `^[ \t]*-?(@\w+|(?:[^ \t]+[ \t]+){4}[^ \t]+)[ \t]+`
	commandPart  = `(?:-n[ \t]+)?`
)

var (
	settingForm     = regexp.MustCompile(`^[ \t]*("[^"=]+"|'[^'=]+'|[^\s=]+)[ \t]*=(.*)$`)
	userEntryForm   = regexp.MustCompile(schedulePart + `()` + commandPart)
	systemEntryForm = regexp.MustCompile(schedulePart + `([\w.@$:-]+)[ \t]+` + commandPart)
)

func isComment(line string) bool {
	line = strings.TrimLeft(line, " \t")
	return line == "" || line[0] == '#'
}

// parseSetting reads NAME = value. cron expands nothing in it, and takes no comment after it.
func parseSetting(line string) (name, value string, ok bool) {
	if !strings.Contains(line, "=") {
		return "", "", false
	}
	parts := settingForm.FindStringSubmatch(line)
	if parts == nil {
		return "", "", false
	}
	return unquote(parts[1]), unquote(strings.TrimSpace(parts[2])), true
}

func unquote(text string) string {
	if len(text) >= 2 && text[0] == text[len(text)-1] && (text[0] == '"' || text[0] == '\'') {
		return text[1 : len(text)-1]
	}
	return text
}

// An entry is a line that runs a command. Its head, command and input make up the line as written.
type entry struct {
	head, command string
	// input starts at the first % that has no backslash. cron gives it to the command as standard input.
	input string

	schedule, user string
}

func parseEntry(line string, userColumn bool) (e entry, ok bool) {
	form := userEntryForm
	if userColumn {
		form = systemEntryForm
	}
	parts := form.FindStringSubmatch(line)
	if parts == nil {
		return e, false
	}
	e = entry{head: parts[0], command: line[len(parts[0]):], schedule: strings.Join(strings.Fields(parts[1]), " "), user: parts[2]}
	for i := 0; i < len(e.command); i++ {
		switch e.command[i] {
		case '\\':
			i++
		case '%':
			e.command, e.input = e.command[:i], e.command[i:]
		}
	}
	return e, true
}

func (e entry) withoutCredentials() string { return redact.Redactor{}.Credentials(e.command) }

var cronEscapes = strings.NewReplacer(`\\`, `\`, `\%`, `%`)

// shellText returns the command as cron gives it to the shell.
func (e entry) shellText() string { return cronEscapes.Replace(e.command) }
