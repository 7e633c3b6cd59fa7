package redact

import (
	"net/netip"
	"strings"
)

func isIPv4(text string, s *span) bool {
	_, err := netip.ParseAddr(s.of(text))
	before := text[:s.start]
	isNamedVersion := lastWord(before) == "version" || at(text, s.start-1)|0x20 == 'v' && startsWord(text, s.start-1)
	return err == nil && !isNamedVersion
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
	return err == nil && some(s.of(text), isDigit)
}

// sharedSpace is used within clusters and overlay networks, and is not routed between networks.
var sharedSpace = netip.MustParsePrefix("100.64.0.0/10")

// isServerAddress reports whether text is an address that no player on the internet has.
func isServerAddress(text string) bool {
	a, err := netip.ParseAddr(text)
	if withPort, portErr := netip.ParseAddrPort(text); portErr == nil {
		a, err = withPort.Addr(), nil
	}
	return err == nil && (!a.Unmap().IsGlobalUnicast() || a.IsPrivate() || sharedSpace.Contains(a.Unmap()))
}

func isServer(f finder, text string, s span) bool {
	// Node.js prints [::1]:5432 as ::1:5432, which is an address too.
	return !f.wary && (isServerAddress(s.of(text)) || strings.HasPrefix(s.of(text), "::1:"))
}

func isServerOrVersion(f finder, text string, s span) bool {
	return !f.wary && (isServerAddress(s.of(text)) || isVersion(text, s))
}

var (
	// These stand directly before a version.
	versionNames = setOf(`version versions ver build release revision rev firmware sdk`)
	// These stand somewhere near one.
	versionHints = setOf(`compatible incompatible outdated requires required upgrade upgraded upgrading downgrade update updated
		updating patch hotfix mod plugin driver package assembly installed newer older supported unsupported protocol`)
	addressNames = setOf(`ip addr address host peer remote dial tcp udp connect connecting connection connected banned`)
)

// isVersion tells four numbers from an address. Unless a word names them, they must be small as
// well as near a hint, since few addresses begin with two small numbers.
func isVersion(text string, s span) bool {
	const reach, maxMajor, maxMinor = 80, 30, 30
	before, after := lastBytes(text[:s.start], reach), firstBytes(text[s.end:], reach)
	if at(after, 0) == ':' && isDigit(at(after, 1)) {
		return false
	}
	numbers := netip.MustParseAddr(s.of(text)).As4()
	if versionNames[lastWord(before)] || numbers[2] == 0 && numbers[3] == 0 {
		return true
	}
	if numbers[0] > maxMajor || numbers[1] > maxMinor || addressNames[lastWord(before)] {
		return false
	}
	// As in Lib-2.4.0.7.jar, Game/1.2.3.4 and 1.2.3.4-beta.
	endsName := isAnyOf(at(text, s.start-1), "-_/") && isAlnum(at(text, s.start-2))
	if endsName || isAnyOf(at(after, 0), ".-+") && isLetter(at(after, 1)) {
		return true
	}
	line := before[strings.LastIndexByte(before, '\n')+1:] + " " + after[:run(after, isInLine)]
	for word := range wordsBack(line) {
		if versionNames[word] || versionHints[word] {
			return true
		}
	}
	return false
}
