package redact

import "strings"

// isCompactUUID knows the ids of Epic and Minecraft, also after a word such as "id", and leaves commits.
func isCompactUUID(_ string, s *span) bool {
	const digits, commit = 32, 40
	length := s.end - s.start
	return length >= digits && length < commit
}

var (
	// These have ids, and are no players.
	things = setOf(`match matches request req trace traceparent span correlation invocation operation activity volume vol pvc disk
		snapshot backup job run task batch workflow execution event message order invoice transaction txn purchase payout lobby room
		server instance pod container node cluster fleet allocation deployment build release commit revision migration asset item
		map world level shard zone tournament season replay game file object blob upload bucket queue lease lock crash report incident`)
	hashes = setOf(`checksum md5 md5sum etag hash digest sum`)
	// These may stand between a name and its id.
	idWords   = setOf(`id ids uuid guid uid with 00`)
	hashWords = setOf(`mismatch mismatched want wanted got expected expecting actual found computed calculated received but is was be to of does not match failed`)
)

// isOfSomethingElse reports whether the words before a UUID or hash name it as something that is no player.
func isOfSomethingElse(f finder, text string, s span) bool {
	const reach = 120
	if f.wary {
		return false
	}
	if at(text, s.start-1) == '<' && strings.HasPrefix(text[s.end:], ">:") {
		return true // Mono names an assembly so.
	}
	before := lastBytes(text[:s.start], reach)
	before = before[strings.LastIndexByte(before, '\n')+1:]
	if s.start == 0 {
		before = f.label
	}
	return namesThing(before) || f.namesHash(before)
}

func namesThing(before string) bool {
	// "No match for …" and "left the match, …" go on to something else.
	if strings.HasSuffix(strings.TrimRight(before, " "), ",") {
		return false
	}
	for word := range wordsBack(before) {
		if !idWords[word] {
			word = strings.TrimSuffix(strings.TrimSuffix(word, "uuid"), "id")
			return things[word] || things[strings.TrimSuffix(word, "s")]
		}
	}
	return false
}

// namesHash reads past the words and hashes of "checksum mismatch: want …, got …".
func (f finder) namesHash(before string) bool {
	named := false
	for word := range wordsBack(before) {
		switch {
		case named && !hashes[word]:
			return f.kindOf(word) == public // A password's hash goes.
		case hashes[word]:
			named = true
		case !hashWords[word] && !all(word, isHex):
			return false
		}
	}
	return named
}
