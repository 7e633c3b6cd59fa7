package redact

import (
	"regexp"
	"strings"
)

// prose has the words with which an explanation goes on after a private name, as in
// "load user: connection refused" and "Bearer is missing".
var prose = setOf(`
	a access already an auth authentication authorization bad broken can cannot connection context
	could credentials database deadline denied dial does duplicate empty eof error expected expired failed
	forbidden header http i/o in insufficient internal invalid is malformed missing must no none not null
	permission pq quota rate read record refused request required rpc scheme service sql the timed timeout
	too unable unauthorized unavailable undefined unexpected unknown was write`)

func leadingWord(text string) string { return text[:run(firstBytes(text, maxName), isVisible)] }

func startsWithProse(text string) bool {
	return prose[lowerASCII(strings.TrimRight(leadingWord(text), ".,:;"))]
}

// sentenceStart matches an ordinary word or an error's name, and then more words.
var sentenceStart = regexp.MustCompile(`^(?:[A-Za-z][a-z]{0,13}(?:'t|-[a-z]{2,12})?|[A-Z]{2,14}|[\w.]*(?:Error|Exception)|\d{1,3})[:,]? [^\s=]+(?:\s|$)`)

// wrappedError matches the start of a library's error, which follows a step such as "load user: ".
// Go's packages are listed because "load user: bob: not found" has the same shape.
var wrappedError = regexp.MustCompile(`^(?:(?:exec|json|yaml|xml|proto|gzip|tls|x509|oauth2|http2|redis|mongo|pgx|jwt|(?:crypto|net|encoding)/\w+|strconv\.\w+): [\w"]|` +
	`(?:open|stat) \.?/|(?:Get|Post|Put|Patch|Delete) \\*"http|exit status \d|begin (?:tx|transaction)|` +
	`[\w.]*(?:Error|Exception): |getaddrinfo |E(?:CONN[A-Z]+|TIMEDOUT|NOTFOUND|NOENT|ACCES|PIPE)\b|unbound variable|parameter (?:not set|null)|\d+ bytes)`)

// errorObject matches an API's refusal, as in `refresh token: {"error":"invalid_grant"}`.
var errorObject = regexp.MustCompile(`^\{\s*\\*["']error\w*\\*["']:`)

// explains reports whether what follows a name and a colon is an explanation, and no value.
func explains(k kind, text string) bool {
	text = firstBytes(text, maxName)
	return startsWithProse(text) || wrappedError.MatchString(text) ||
		k.is(generated) && (sentenceStart.MatchString(text) || errorObject.MatchString(text))
}

// isPlainWord reports whether a text could be a word of a sentence.
func isPlainWord(text string) bool {
	const longest = 14
	return text != "" && len(text) <= longest && isLetter(text[0]) && all(text[1:], isLower)
}

// looksRandom tells a generated value from a name such as de_dust2 or eu-west-1.
func looksRandom(text string) bool {
	const shortest, longestWord = 8, 20
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("-_./: ", r) }) {
		mixesCase := some(part, isLower) && some(part[1:], isUpper)
		mixesDigits := some(part, isDigit) && some(part, isLetter)
		if len(part) >= longestWord || len(part) >= shortest && (mixesCase || mixesDigits) {
			return true
		}
	}
	return false
}

// transfers fail for reasons that do not show the body.
var transfers = setOf(`read reading close closing drain draining decompress decompressing`)

// isPageBody knows the <body> of an error page, which is a reply.
func isPageBody(before string, k kind) bool {
	return k.is(anyBody) && has("<html", "</head>")(lowerASCII(lastBytes(before, MaxLabel)))
}

// isFailedTransfer knows "read body: stream error".
func isFailedTransfer(before string, k kind, text string) bool {
	return k.is(spaced) && k.is(personal) && transfers[lastWord(before)] && sentenceStart.MatchString(firstBytes(text, maxName))
}

var (
	replyWords   = setOf(`response resp res reply replied responded returned returns answer answered error err`)
	requestWords = setOf(`request req sent send sending post put patch posted posting submitted`)
	// errorReply matches the start of what an API says about a failure.
	errorReply = regexp.MustCompile(`(?i)^\W*(?:(?:errors?|error_?code|message|detail|code|title|status|reason|ok|success)\\*["']?\s*[:=]|html|!doctype|\?xml|[a-z]+ [a-z]+\b)`)
)

// isReply reports whether a body is a reply's, by the nearest word before it that says. A status
// alone may also stand before the request that earned it, so the body must then read like an error.
func isReply(before, body string) bool {
	const reach = 160
	if lastWord(before) == "for" {
		return false
	}
	for word := range wordsBack(lastBytes(before, reach)) {
		isStatus := word == "status" || len(word) == len("404") && all(word, isDigit) && isAnyOf(word[0], "45")
		switch {
		case requestWords[word]:
			return false
		case replyWords[word] && !strings.HasPrefix(word, "err"), isStatus && errorReply.MatchString(firstBytes(body, maxName)):
			return true
		}
	}
	return false
}
