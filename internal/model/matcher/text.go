package matcher

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	pairStart = regexp.MustCompile(`^([^=!\n]*?)\s*(==|!=|=)`)
	// nextPair is what ends a bare value. Its name is stricter, so that few values need quotes.
	nextPair = regexp.MustCompile(`^[\s,]+[A-Za-z_][\w./-]*\s*(=|!=|!~)`)
)

// Parse reads pairs as people type them: game=arena-*, severity!=info, job=a,b or summary="a, b".
// A word may have several, on one line or more.
func Parse(words []string) (Matcher, error) {
	m := Matcher{}
	for _, word := range words {
		rest := strings.TrimSpace(word)
		if strings.HasPrefix(rest, "{") && strings.HasSuffix(rest, "}") { // As Alertmanager has them.
			rest = strings.TrimSpace(rest[1 : len(rest)-1])
		}
		for rest != "" {
			after, err := m.readPair(rest)
			if err != nil {
				line, _, _ := strings.Cut(rest, "\n")
				return nil, fmt.Errorf("%q %w", strings.TrimSpace(line), err)
			}
			rest = strings.TrimLeft(after, ", \t\r\n")
		}
	}
	return m, nil
}

func (m Matcher) readPair(text string) (rest string, err error) {
	start := pairStart.FindStringSubmatch(text)
	if start == nil || start[1] == "" || strings.HasPrefix(text[len(start[0]):], "~") {
		return "", errors.New("is not NAME=VALUE or NAME!=VALUE, in which * stands for any text; regular expressions are not supported")
	}
	values, rest, err := readValues(text[len(start[0]):])
	if err != nil {
		return "", err
	}
	name := Name(start[1])
	pattern := m[name]
	switch {
	case start[2] == "!=":
		pattern.Not = append(pattern.Not, values...)
	case pattern.Is != nil:
		return "", fmt.Errorf("gives %s a second time, and an alert has only one; for any of several, write %[1]s=a,b", name)
	default:
		pattern.Is = values
	}
	m[name] = normalize(name, pattern)
	return rest, nil
}

// readValues reads a list up to the end of its line, or to the next pair.
func readValues(text string) (values []string, rest string, err error) {
	for more := true; more; {
		var value string
		value, text, err = readValue(text)
		if err != nil {
			return nil, "", err
		}
		values = append(values, value)
		text, more = strings.CutPrefix(text, ",")
		more = more && !endsPair(","+text)
	}
	return values, text, nil
}

func endsPair(text string) bool {
	line, _, _ := strings.Cut(text, "\n")
	return strings.Trim(line, ", \t\r") == "" || nextPair.MatchString(line)
}

func readValue(text string) (value, rest string, err error) {
	if nextPair.MatchString(text) { // As in `job= game=arena`.
		return "", text, nil
	}
	text = strings.TrimLeft(text, " \t")
	if !strings.HasPrefix(text, `"`) && !strings.HasPrefix(text, "'") {
		end := 0
		for end < len(text) && text[end] != ',' && text[end] != '\n' && (text[end] != ' ' || !nextPair.MatchString(text[end:])) {
			end++
		}
		return strings.TrimSpace(text[:end]), text[end:], nil
	}
	value, rest, closed := strings.Cut(text[1:], text[:1])
	quoted, err := strconv.QuotedPrefix(text)
	if err == nil && text[0] == '"' {
		value, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
		rest = text[len(quoted):]
	}
	if !closed || !endsPair(rest) && !strings.HasPrefix(strings.TrimLeft(rest, " \t"), ",") {
		return "", "", errors.New("has a quote that does not end its value")
	}
	if !endsPair(rest) {
		rest = strings.TrimLeft(rest, " \t")
	}
	return value, rest, nil
}

// String returns the pairs in order, as [Parse] reads them.
func (m Matcher) String() string {
	var pairs []string
	for _, name := range m.Names() {
		pattern := m[name].Map(quoteIfNeeded)
		if len(pattern.Is) > 0 {
			pairs = append(pairs, name+"="+strings.Join(pattern.Is, ","))
		}
		if len(pattern.Not) > 0 {
			pairs = append(pairs, name+"!="+strings.Join(pattern.Not, ","))
		}
	}
	return strings.Join(pairs, " ")
}

func quoteIfNeeded(value string) string {
	if value == "" || strings.ContainsAny(value, ",='\" \t\r\n") || strings.HasPrefix(value, "~") {
		return strconv.Quote(value)
	}
	return value
}
