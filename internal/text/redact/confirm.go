package redact

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var portThenPath = regexp.MustCompile(`^[\w.-]+:\d+[/?]`)

// isUserInfo leaves http://host:7777/pkg@latest. A database's path has no @, so there it is a password
// or in the query.
func isUserInfo(text string, s *span) bool {
	scheme := lastWord(text[:s.start])
	isWeb := scheme == "http" || scheme == "https" || scheme == "ws" || scheme == "wss"
	_, query, _ := strings.Cut(s.of(text), "?")
	return !portThenPath.MatchString(s.of(text)) || !isWeb && !strings.Contains(query, "=")
}

// hasNoScheme leaves mailto:a@b and an image's digest.
func hasNoScheme(text string, s *span) bool {
	return !hasAnyPrefix(s.of(text), "mailto:", "sip:", "jdbc:") && !strings.HasPrefix(text[s.end:], "@sha256:")
}

var readsSecretFromInput = has("password-stdin", "passphrase-fd", "--with-token", "-pass stdin", "chpasswd")

// isPipedSecret looks both ways, since the commands of a pipeline are traced in any order.
func isPipedSecret(text string, s *span) bool {
	const reach = 200
	return readsSecretFromInput(lastBytes(text[:s.start], reach)) || readsSecretFromInput(firstBytes(text[s.end:], reach))
}

func isInKubernetesSecret(text string, s *span) bool {
	const reach = 400
	around := lastBytes(text[:s.start], reach) + firstBytes(text[s.end:], reach)
	return has("kind: Secret", `"kind":"Secret"`, `"kind": "Secret"`)(around)
}

func isNoProse(text string, s *span) bool {
	return !startsWithProse(s.of(text)) && !strings.EqualFold(strings.TrimRight(s.of(text), "s.:"), "token")
}

// looksSecret tells "password 'abcd'" and "token a81f0c" from "password reset" and "unexpected token '<'".
func looksSecret(text string, s *span) bool {
	const minLength = 6
	value := s.of(text)
	if lastWord(text[:s.start]) == "ticket" && ticketNumber.MatchString(value) {
		return false
	}
	return len(value) >= minLength && (leadingQuote(value) != "" || some(value, isDigit))
}

// opensSomething tells "Steam key 4F0A…" from "cache key 4f0a…" and "key season_9_rewards".
func opensSomething(text string, s *span) bool {
	before := lowerASCII(lastBytes(text[:s.start], maxName))
	qualifier := before[:max(0, strings.LastIndex(before, "key"))]
	if lookupKeys[lastWord(qualifier)] || strings.Contains(qualifier, "bucket") {
		return false
	}
	value := s.of(text)
	return looksRandom(value) && some(value, isDigit) && !isStorageKey(value)
}

// isOfPublicSetting judges a value by the line above it.
func isOfPublicSetting(f finder, text string, s span) bool {
	before := lastBytes(text[:s.start], 2*MaxLabel)
	above := strings.TrimSpace(before[:max(0, strings.LastIndexByte(before, '\n'))])
	name := above[strings.LastIndexByte(above, '\n')+1:]
	// For a missing setting it prints all the others, each with its name.
	return at(text, s.start) == '{' || !f.hides(f.kindOf(name), s.of(text))
}

func isUserAndPassword(text string, s *span) bool {
	decoded, _ := base64.RawStdEncoding.DecodeString(strings.TrimRight(s.of(text), "=")) // What decodes is enough.
	return slices.Contains(decoded, ':') && !isPlainWord(s.of(text))
}

var fileName = regexp.MustCompile(`(?i)\.(?:png|jpe?g|gif|webp|svg|js|mjs|ts|lua|json|jar|service)$`)

var inAuthority = regexp.MustCompile(`://[^\s/?#"]*$`)

// isMailbox leaves icon@2x.png, and the host after a URL's password, which another rule removes.
func isMailbox(text string, s *span) bool {
	return !fileName.MatchString(s.of(text)) && !inAuthority.MatchString(lastBytes(text[:s.start], MaxLabel))
}

// endsName leaves file names and versions, as in /users/v2.js.
func endsName(text string, s *span) bool {
	return at(text, s.end) != '.' || !isAlnum(at(text, s.end+1))
}

var places = setOf(`server proxy backend upstream host peer client channel connection socket address remote local node lobby from with for`)

// isNoPlace leaves the words that stand where a player's name does when a server is meant.
func isNoPlace(text string, s *span) bool { return !places[lowerASCII(s.of(text))] }

// isPlatformID knows the bare ids of Steam and Xbox, and leaves epoch times.
func isPlatformID(text string, s *span) bool {
	id := s.of(text)
	number, _ := strconv.ParseUint(id, 10, 64) // An error gives a number in neither range.
	return len(id) == 16 && strings.HasPrefix(id, "0009") ||
		number>>32 == 0x01100001 || // SteamID64 of an individual
		number>>48 == 9 // XUID
}

// isInPublicIndex judges MySQL's "Duplicate entry '…' for key 'players.name'" by the words of the key.
func isInPublicIndex(f finder, text string, s span) bool {
	index := firstBytes(text[s.end+len("' for key '"):], 2*maxName)
	return !f.namesAnyPrivate(index[:run(index, isNameByte)])
}

// isOfPublicColumn judges the values of "player_id IN (…)" by the name before the operator.
func isOfPublicColumn(f finder, text string, s span) bool {
	for _, word := range slices.Backward(strings.Fields(lastBytes(text[:s.start], 2*maxName))) {
		if !sqlOperators[lowerASCII(word)] {
			return f.kindOf(strings.Trim(word, "\"`(")) == public
		}
	}
	return true
}

var sqlOperators = setOf(`in not like ilike <> !=`)

// isOfPublicColumns judges the values of an INSERT by its table and columns. Placeholders stay.
func isOfPublicColumns(f finder, text string, s span) bool {
	statement := lowerASCII(lastBytes(text[:s.start], MaxLabel))
	hasValues := strings.Contains(s.of(text), "'") || !strings.ContainsAny(s.of(text), "$?%:@")
	return !hasValues || !f.namesAnyPrivate(statement[strings.LastIndex(statement, "into ")+1:])
}

// namesAnyPrivate reports whether a private name ends anywhere in a text.
func (f finder) namesAnyPrivate(text string) bool {
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r > 'z' || !isNameByte(byte(r)) }) { //nolint:gosec // It is ASCII.
		for end := range len(name) + 1 {
			if !isAlnum(at(name, end)) && f.kindOf(name[:end]) != public {
				return true
			}
		}
	}
	return false
}
