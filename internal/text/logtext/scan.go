package logtext

// A class is a set of kinds of bytes.
type class uint8

const (
	digit class = 1 << iota
	upper
	lower
	// wordy is the rest of a name: the underscore, and all that is not ASCII.
	wordy
	// joiner links the parts of a qualified name.
	joiner
	space

	letter = upper | lower
	word   = letter | digit | wordy
)

var classes = func() (all [256]class) {
	for c := range all {
		switch {
		case '0' <= c && c <= '9':
			all[c] = digit
		case 'A' <= c && c <= 'Z':
			all[c] = upper
		case 'a' <= c && c <= 'z':
			all[c] = lower
		case c == '_' || c >= 0x80:
			all[c] = wordy
		case c == '.' || c == '$':
			all[c] = joiner
		case c == ' ' || c == '\t' || c == '\n' || c == '\r':
			all[c] = space
		}
	}
	return all
}()

func is(c byte, kinds class) bool { return classes[c]&kinds != 0 }

// at returns a byte of the text, or zero outside it.
func at(text string, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// skip returns the first position from i whose byte is of none of the kinds.
func skip(text string, i int, kinds class) int {
	for i < len(text) && is(text[i], kinds) {
		i++
	}
	return i
}

func isAll(text string, kinds class) bool { return skip(text, 0, kinds) == len(text) }

func trimLeft(text string) string { return text[skip(text, 0, space):] }

func trimRight(text string) string {
	for is(at(text, len(text)-1), space) {
		text = text[:len(text)-1]
	}
	return text
}

// number reads between least and most digits at i. It returns their end, or -1.
func number(text string, i, least, most int) (value, end int) {
	for end = i; uint(end) < uint(len(text)) && end < i+most && text[end]-'0' <= 9; end++ {
		value = value*10 + int(text[end]-'0')
	}
	if end < i+least {
		return 0, -1
	}
	return value, end
}
