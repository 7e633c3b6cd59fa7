package redact

import (
	"encoding/base64"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func (s *span) of(text string) string { return text[s.start:s.end] }

var portThenPath = regexp.MustCompile(`^[\w.-]+:\d+\\?[/?]`)

func isUserInfo(text string, s *span) bool { return !portThenPath.MatchString(s.of(text)) }

func isNoProse(text string, s *span) bool {
	return !startsWithProse(s.of(text)) && !strings.EqualFold(strings.TrimRight(s.of(text), "s.:"), "token")
}

// looksSecret tells "password 'abcd'" and "token a81f0c" from "password reset" and "unexpected token '<'".
func looksSecret(text string, s *span) bool {
	const minLength = 6
	value := s.of(text)
	return len(value) >= minLength && (leadingQuote(value) != "" || strings.ContainsAny(value, "0123456789"))
}

var plainWord = regexp.MustCompile(`^[A-Za-z][a-z]{0,13}$`)

func isUserAndPassword(text string, s *span) bool {
	decoded, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(s.of(text), "=")) // What decodes is enough.
	return slices.Contains(decoded, ':') && !plainWord.MatchString(s.of(text))
}

var fileName = regexp.MustCompile(`(?i)\.(?:png|jpe?g|gif|webp|svg|js|mjs|ts|lua|json|jar|service)$`)

func isNoFileName(text string, s *span) bool { return !fileName.MatchString(s.of(text)) }

// endsName leaves file names and versions, as in /users/v2.js.
func endsName(text string, s *span) bool {
	return at(text, s.end) != '.' || !isAlnum(at(text, s.end+1))
}

// isPlatformID knows the bare ids of Steam and Xbox, and leaves epoch times.
func isPlatformID(text string, s *span) bool {
	id := s.of(text)
	if s.start > 0 && followsEscape(text, s.start+2) {
		id, s.start = id[2:], s.start+2
	}
	number, _ := strconv.ParseUint(id, 10, 64) // An error gives a number in neither range.
	return len(id) == 16 && strings.HasPrefix(id, "0009") ||
		number>>32 == 0x01100001 || // SteamID64 of an individual
		number>>48 == 9 // XUID
}

// isCompactUUID knows the ids of Epic and Minecraft, also after a word such as "id", and leaves commits.
func isCompactUUID(_ string, s *span) bool {
	const digits, commit = 32, 40
	length := s.end - s.start
	return length >= digits && length < commit
}

func isIPv4(text string, s *span) bool {
	_, err := netip.ParseAddr(s.of(text))
	if err != nil && followsEscape(text, s.start+2) {
		s.start += 2
		_, err = netip.ParseAddr(s.of(text))
	}
	before := lowerASCII(text[max(0, s.start-len(`version": "`)):s.start])
	isVersion := strings.HasSuffix(strings.TrimRight(before, ` :="`), "version") ||
		strings.HasSuffix(before, "v") && startsWord(text, s.start-1)
	return err == nil && !isVersion
}

func isIPv6(text string, s *span) bool {
	// The match may take in the end of a label, as in source:2001:db8::1, and a colon after it.
	if !startsWord(text, s.start) || text[s.start] == ':' && text[s.start+1] != ':' {
		s.start += strings.IndexByte(s.of(text), ':') + 1
	}
	if isLetter(at(text, s.end)) {
		s.end = max(s.start, s.start+strings.LastIndexByte(s.of(text), ':'))
	} else if !strings.HasSuffix(s.of(text), "::") && text[s.end-1] == ':' {
		s.end--
	}
	_, err := netip.ParseAddr(s.of(text))
	if port := strings.LastIndexByte(s.of(text), ':'); err != nil && port > 0 {
		// Java and Node.js append a port without brackets.
		s.end = s.start + port
		_, err = netip.ParseAddr(s.of(text))
	}
	// The digit keeps C++ names such as Face::Add.
	return err == nil && strings.ContainsAny(s.of(text), "0123456789")
}
