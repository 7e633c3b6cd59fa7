package redact

import (
	"regexp"
	"slices"
	"strings"
)

// A rule removes what its pattern's group matches, or without a group the whole match.
type rule struct {
	mask string
	// worthTrying is a cheap test on the lower-cased text, since most rules match few texts.
	worthTrying func(lower string) bool
	pattern     *regexp.Regexp
	// confirm, if set, decides where a pattern cannot. It may narrow the span.
	confirm func(text string, s *span) bool
}

const (
	// slash is escaped by some JSON encoders.
	slash = `\\?/`
	// wordStart allows for a word that follows an escaped line end or space.
	wordStart = `(?:\b|\\[nrt]|%20)`
	quoted    = `"[^"\n]*"|'[^'\n]*'`
)

// certainRules find what is a secret or a player wherever it stands.
var certainRules = []rule{
	{Mask, has("private key"), regexp.MustCompile(
		`(?s)-----BEGIN[A-Z ]*PRIVATE KEY.*?(?:-----END[A-Z ]*-----|$)|[A-Za-z0-9+/=\s\\]*-----END[A-Z ]*PRIVATE KEY[A-Z ]*-----`), nil},
	{Mask, both(has("://", `:\/`), has("@")), regexp.MustCompile(`:` + slash + slash + `([^\s/?#"]*:[^\s"]*|[^\s/?#"]+)@`), isUserInfo},
	{Mask, has("@tcp(", "@unix("), regexp.MustCompile(`([^\s"']+)@(?:tcp|unix)\(`), nil},
	{Mask, has("hook", "/bot", "ping.com", "/ping"), regexp.MustCompile(strings.ReplaceAll(
		`(?i)(?:hooks\.slack\.com/|/api/(?:v\d+/)?webhooks/|\.office\.com/webhook\w*/|/bot\d+:|hc-ping\.com/|/ping/)([^\s"'<>]+)`, "/", slash)), nil},
	{Mask, has("bearer"), regexp.MustCompile(`(?i)` + wordStart + `bearer(?:\s+|%20|:\s*)["']?([\w.~+/=|:%-]+)`), isNoProse},
	{Mask, has("basic"), regexp.MustCompile(`(?i)` + wordStart + `basic\s+([a-z0-9+/]+=*)`), isUserAndPassword},
	{Mask, has(".ey"), regexp.MustCompile(`ey[\w-]{8,}\.ey[\w-]{2,}\.[\w-]*`), nil},
	{Mask, has("akia", "asia", "aiza"), regexp.MustCompile(wordStart + `(A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35})`), nil},
	{Mask, has(tokenPrefixes...), regexp.MustCompile(wordStart + `((?:` + strings.Join(tokenPrefixes, "|") + `)[\w+/=-]{16,})`), nil},
	// A Discord bot's token.
	{Mask, both(hasRun(58, isNameByte, "."), has("bot", "discord")), regexp.MustCompile(`[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}`), nil},
	{Mask, has("--"), regexp.MustCompile(`(?i)--[\w-]*(?:password|passwd|pass|token|secret|key|user) +(` + quoted + `|[^\s-]\S*)`), nil},
	{Mask, has(" -u "), regexp.MustCompile(` -u +(` + quoted + `|[^\s:]+:\S+)`), nil},
	{Mask, has("password ", "secret ", "token ", "key ", "ticket ", "identified by "), regexp.MustCompile(
		`(?i)(?:password|secret|token|api[ _-]?key|ticket|identified by) +(?:is +|was +)?(` + quoted + `|[^\s"',;)]+)`), looksSecret},
	{maskEmail, has("@", "%40"), regexp.MustCompile(
		`[\pL\pN_.+-]+(?:'[\pL\pN_.+-]+|%2[Bb][\w.-]*)?(?:@|%40)(?:[\pL\pN-]+\.)+\pL{2,}`), isNoFileName},

	{maskPlayer, has("steam_", "[u:", "<@", `u003c@`), regexp.MustCompile(
		`(?i)STEAM_[0-5]:[01]:\d+|\[U:[01]:\d+(?::\d+)?\]|(?:<|\\u003c)@[!&]?\d{17,20}(?:>|\\u003e)`), nil},
	{maskPlayer, has("license", "steam:", "discord", "xbl:", "live:", "fivem:", "xuid", "playfab"), regexp.MustCompile(
		`(?i)` + wordStart + `(?:license2?:|steam:|xbl:|live:|fivem:|xuid\(|(?:discord|playfab|xuid)(?:[ _]?user)?(?:[ _]?id)?[ :#="']+)(\d+\b|[0-9a-f]{8,})`), nil},
	{maskPlayer, has("player", "user", "account"), regexp.MustCompile(
		`(?i)\b(?:player|user|account)(?:s?/|(?:[ _]?(?:id|name))? +#?)(` + quoted + `|[\w-]*\d[\w-]*)`), endsName},
	{maskID, hasRun(16, isDigit, ""), regexp.MustCompile(`\d{16,}`), isPlatformID},
	{maskID, hasRun(16, isHex, "0009"), regexp.MustCompile(`[0-9a-fA-F]{16,}`), isPlatformID},
	// Floodgate puts an XUID in a UUID.
	{maskID, has("00000000-0000-0000-0009-"), regexp.MustCompile(`00000000-0000-0000-0009-[0-9a-fA-F]{12}`), nil},
}

var tokenPrefixes = strings.Fields(`ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxa- xoxb- xoxp- xoxr- xoxs- xapp-
	sk_live_ sk_test_ rk_live_ rk_test_ whsec_ sk- glc_ glsa_ sntrys_ sntryu_ cfxk_`)

// allRules add the shapes that players' ids and addresses share with other things.
var allRules = slices.Concat(certainRules, []rule{
	{maskID, hasRun(12, isHex, "-"), regexp.MustCompile(`[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`), nil},
	{maskID, hasRun(32, isHex, ""), regexp.MustCompile(`[0-9a-fA-F]{32,}`), isCompactUUID},
	{maskIP, mayHaveIPv6, regexp.MustCompile(`[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*(?:\.\d+\.\d+\.\d+)?`), isIPv6},
	{maskIP, mayHaveIPv4, regexp.MustCompile(`\d+(?:\.\d+){3,}`), isIPv4},
})

func (r rule) appendSpans(spans []span, text, lower string) []span {
	if !r.worthTrying(lower) {
		return spans
	}
	for _, match := range r.pattern.FindAllStringSubmatchIndex(text, -1) {
		s := span{match[len(match)-2], match[len(match)-1], r.mask}
		if r.confirm == nil || r.confirm(text, &s) {
			spans = append(spans, s)
		}
	}
	return spans
}

func has(parts ...string) func(string) bool {
	return func(text string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
	}
}

func both(a, b func(string) bool) func(string) bool {
	return func(text string) bool { return a(text) && b(text) }
}

// hasRun tests for part, and for n bytes of a class in a row.
func hasRun(n int, class func(byte) bool, part string) func(string) bool {
	return func(text string) bool {
		if !strings.Contains(text, part) {
			return false
		}
		// Looking back from where a run would end skips most of the text.
		for start := 0; start+n <= len(text); {
			i := start + n - 1
			for i >= start && class(text[i]) {
				i--
			}
			if i < start {
				return true
			}
			start = i + 1
		}
		return false
	}
}

func mayHaveIPv4(text string) bool { return hasJoined(text, '.', 3, isDigit) }

func mayHaveIPv6(text string) bool {
	return strings.Contains(text, "::") || hasJoined(text, ':', 7, isHex)
}

// hasJoined reports whether text has n separators with only bytes of a class between them.
func hasJoined(text string, separator byte, n int, class func(byte) bool) bool {
	for joined := 0; joined < n; {
		i := strings.IndexByte(text, separator)
		if i < 0 {
			return false
		}
		if joined++; run(text, class) < i {
			joined = 1
		}
		text = text[i+1:]
	}
	return true
}
