package redact

import (
	"regexp"
	"strings"
)

// betweenArguments matches what follows an argument in a shell's line, in a printed list, in YAML and
// in PHP's print_r.
var betweenArguments = regexp.MustCompile(`^(?:\\*["'])?(?:,\s*|[ \t]+(?:\\\r?\n\s*)?|\r?\n\s*(?:- |\[\d+\] => ))`)

// argumentAfter returns the next argument without its quotes, or an empty span.
func argumentAfter(text string, end int) span {
	between := betweenArguments.FindString(firstBytes(text[end:], maxName))
	// Within one word, a comma parts only quoted strings.
	if between == "" || between == "," {
		return span{end, end, Mask}
	}
	return argumentAt(text, end+len(between))
}

func argumentAt(text string, start int) span {
	// Python marks bytes, and Bash a string with escapes.
	if isAnyOf(at(text, start), "b$") && leadingQuote(text[start+1:]) != "" {
		start++
	}
	quote := leadingQuote(text[start:])
	if quote == "" {
		return span{start, start + unquotedLength(text[start:]), Mask}
	}
	return quotedArgument(text, start+len(quote), quote)
}

func quotedArgument(text string, start int, quote string) span {
	end := start + quotedLength(text[start:], quote)
	for {
		joint := shellQuoteLength(text[end:])
		if joint == 0 {
			return span{start, end, Mask}
		}
		end += joint + quotedLength(text[end+joint:], quote)
	}
}

// shellQuoteLength measures a leading quote within quotes, as a shell writes one.
func shellQuoteLength(text string) int {
	for _, quote := range []string{`'\''`, `'"'"'`} {
		if strings.HasPrefix(text, quote) {
			return len(quote)
		}
	}
	return 0
}

// unquotedLength measures a word, without what closes the list or the quotation around the command.
func unquotedLength(text string) int {
	n := 0
	for n < len(text) && isVisible(text[n]) && !hasAnyPrefix(text[n:], `","`, `\",\"`, `','`) {
		n++
	}
	if mask := leadingMask(text); mask != "" && strings.Trim(text[len(mask):n], `\"',])}:;.`) == "" {
		return len(mask)
	}
	return len(strings.TrimRight(text[:n], `\"',])}:;`))
}

// isAttachedValue reports whether a flag of one letter goes on, as in -p'…' and -p$ecret.
func isAttachedValue(text string, start, end int) bool {
	next := at(text, end)
	closesFlag := leadingQuote(text[end:]) != "" && isQuote(at(text, start-1))
	return isVisible(next) && !closesFlag && !isAnyOf(next, ",]")
}

// attachedValue returns the rest of a short flag's argument.
func attachedValue(text string, flag int) span {
	start := flag + len("-p")
	if !isQuote(at(text, flag-1)) {
		return argumentAt(text, start)
	}
	escapes := len(text[:flag-1]) - len(strings.TrimRight(text[:flag-1], `\`))
	return quotedArgument(text, start, leadingQuote(text[flag-1-min(escapes, maxEscapes):]))
}

// bulkStringAfter returns the next string of Redis's protocol, or an empty span.
func bulkStringAfter(text string, end int) span {
	length, ok := strings.CutPrefix(text[end:], "\r\n$")
	value, isString := strings.CutPrefix(length[run(length, isDigit):], "\r\n")
	if !ok || !isString {
		return span{end, end, Mask}
	}
	start := len(text) - len(value)
	return span{start, start + run(value, isInLine), Mask}
}
