package fingerprint

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A class is a set of kinds of byte.
type class uint16

const (
	lower class = 1 << iota
	upper
	digit
	notHex // set beside the class of every byte that is no hex digit
	dot
	dash // hyphen and underscore
	slash
	sign  // @ and backslash, which no plain word holds
	inner // joins a token but says nothing about it
	wide  // part of a multi-byte character

	letter = lower | upper
	alnum  = letter | digit
	joiner = dot | dash | slash | sign | inner
)

var classes = func() (table [256]class) {
	for c, members := range map[class]string{
		lower: "abcdef", lower | notHex: "ghijklmnopqrstuvwxyz",
		upper: "ABCDEF", upper | notHex: "GHIJKLMNOPQRSTUVWXYZ",
		digit: "0123456789", dot | notHex: ".", dash | notHex: "-_",
		slash | notHex: "/", sign | notHex: `@\`, inner | notHex: "$%+~",
	} {
		for i := range len(members) {
			table[members[i]] = c
		}
	}
	for b := utf8.RuneSelf; b < len(table); b++ {
		table[b] = wide
	}
	return table
}()

// at returns s[i], or 0 outside s.
func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

func is(b byte, c class) bool { return classes[b]&c != 0 }

func isHex(b byte) bool { return is(b, alnum) && !is(b, notHex) }

// skip returns the end of the run of class c that starts at i.
func skip(s string, i int, c class) int {
	for i < len(s) && is(s[i], c) {
		i++
	}
	return i
}

func skipSpaces(s string, i int) int {
	for at(s, i) == ' ' {
		i++
	}
	return i
}

// skipTo returns the position of the next white space or byte of stops.
func skipTo(s string, i int, stops string) int {
	for i < len(s) && (classes[s[i]] != 0 || s[i] > ' ' && strings.IndexByte(stops, s[i]) < 0) {
		i++
	}
	return i
}

// A token is a word, a number, or several joined as in a path or a host name.
type token struct {
	text  string
	holds class
}

// scan reads the token that starts at i. It is empty if a character that no token holds stands there.
func scan(s string, i int) token {
	start, end := i, i
	var holds, pending class // joiners count only once a letter or digit follows
	for i < len(s) {
		switch c := classes[s[i]]; {
		case c&alnum != 0:
			for ; i < len(s) && is(s[i], alnum); i++ {
				pending |= classes[s[i]]
			}
			holds, end = pending, i
		case c&joiner != 0, s[i] == '\'' && i == end && i > start && is(at(s, i+1), lower):
			pending |= c | notHex
			i++
		case c == wide:
			r, size := utf8.DecodeRuneInString(s[i:])
			if !spaced(r) {
				return token{s[start:end], holds}
			}
			pending |= lower | notHex
			i += size
			holds, end = pending, i
		default:
			return token{s[start:end], holds}
		}
	}
	return token{s[start:end], holds}
}

// spaced reports whether r is a letter of a script that puts spaces between words.
func spaced(r rune) bool { return !unspaced(r) && (unicode.IsLetter(r) || unicode.IsMark(r)) }

// unspaced letters, Thai to Myanmar and those of East Asia, touch the values in a sentence and so are no part of them.
func unspaced(r rune) bool {
	return (r >= 0x0e00 && r < 0x10a0 || r >= 0x2e80) && (unicode.IsLetter(r) || unicode.IsMark(r))
}
