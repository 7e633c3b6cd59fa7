package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A rule removes what the last of its pattern's groups to match does, or without one the whole match.
type rule struct {
	scope   scope
	mask    string
	gate    gate
	pattern *regexp.Regexp
	// confirm, if set, decides where a pattern cannot. It may narrow the span.
	confirm func(text string, s *span) bool
	// spare, if set, knows the matches that the reader may see.
	spare func(f finder, text string, s span) bool
	// manyLines means that a match can go on over a line's end.
	manyLines bool
}

var rules = slices.Concat(credentialRules, playerRules, shapeRules)

const (
	quoted    = `"[^"\n]*"|'[^'\n]*'`
	urlRest   = `([^\s"'<>\\]+)`
	sqlValues = `\((?:[^()'\n]|'[^'\n]*'|\([^()\n]*\))*\)?`
)

var credentialRules = []rule{
	{gate: has("private key"), manyLines: true, pattern: regexp.MustCompile(
		`(?s)-----BEGIN[A-Z0-9 ]*PRIVATE KEY.*?(?:-----END[A-Z0-9 ]*-----|$)|[A-Za-z0-9+/=\s\\]*-----END[A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----`)},
	{gate: has("kind: secret", `"secret"`), manyLines: true, pattern: regexp.MustCompile(
		`(?m)^ *(?:data|stringData):[ \r]*\n +([\w.-]+: .*(?:\n +[\w.-]+: .*)*)|"(?:data|stringData)": ?(\{[^{}]*\})`), confirm: isInKubernetesSecret},

	// Addresses of databases.
	{gate: both(has("://"), has("@")), pattern: regexp.MustCompile(`://([^\s/?#"]*:[^\s"]*|[^\s/?#"]+)@`), confirm: isUserInfo},
	// A password with spaces, for which the address was refused.
	{gate: both(has("://"), has("@")), pattern: regexp.MustCompile(`://([\w.-]*:[^\s"@/\d][^\s"@]*(?: [^\s"@/]+){1,3})@[\w.-]+[:/]\w`)},
	{gate: has("@tcp(", "@unix("), pattern: regexp.MustCompile(`([^\s"']+)@(?:tcp|unix)\(`)},
	{gate: has("jdbc:oracle:"), pattern: regexp.MustCompile(`jdbc:oracle:\w+:([^\s@/]+/\S+)@`)},
	{gate: both(has("@"), has(":", "/")), pattern: regexp.MustCompile(
		`(?:^|[\s"'=(])([\w.-]+[:/][^\s/@"'][^\s@"']*)@(?:[A-Za-z][\w.-]*|\d+\.\d+\.\d+\.\d+):\d{1,5}\b|` +
			`(?:^|[\s"'=(])([\w.-]+:[^\s/@"'][^\s@"']*)@(?:[A-Za-z][\w.-]*|\d+\.\d+\.\d+\.\d+)/\w`), confirm: hasNoScheme},
	// Go and Python quote the start of a password with a slash in it, which they take for a port.
	{gate: has("invalid port", "port could not", "nonnumeric port"), pattern: regexp.MustCompile(
		`invalid port ":([^"]*)" after host|(?:Port could not be cast to integer value as|nonnumeric port:) '([^']*)'`)},
	{gate: has("<cookie "), pattern: regexp.MustCompile(`<Cookie [^\s=]+=(\S+) for `)}, // Python's cookie jar
	// HTTP clients quote a header without its name when they refuse it, as for a key that ends in a line break.
	{gate: has("header value"), manyLines: true, pattern: regexp.MustCompile(`(?i)header value:? b?('[^']*'|"[^"]*"|["']\S+)|("[^"]*") is an invalid header value`)},
	// PostgreSQL's clients quote what they cannot parse of a connection string.
	{gate: has("connection info string", "percent-encoded token"), pattern: regexp.MustCompile(
		`missing "=" after "(.*)" in connection info string|invalid percent-encoded token: "(.*)"`)},
	// Pydantic prints a setting's name, and below it the value that it refused.
	{gate: has("input_value="), manyLines: true, spare: isOfPublicSetting, pattern: regexp.MustCompile(`\n.*input_value=(.*), input_type=`)},
	// These take a credential by its place, or by a flag with a slash.
	{gate: has("vault login", "htpasswd", "add_user", "change_password", "alias set", "signtool"), pattern: regexp.MustCompile(
		`(?:vault login|htpasswd -\w*b\w* \S+ \S+|rabbitmqctl (?:add_user|change_password) \S+|mc alias set \S+ \S+ \S+|signtool.{0,200} /p) (` + quoted + `|[^\s-]\S*)`)},
	// A script fills in a template.
	{gate: has("sed "), pattern: regexp.MustCompile(`(?i)\bs[/|#][^\s/|#]*(?:password|secret|token|api_?key)[^\s/|#]*[/|#](\S+)[/|#]`)},
	// A shell's trace shows what is piped into a login.
	{gate: readsSecretFromInput, manyLines: true, confirm: isPipedSecret, pattern: regexp.MustCompile(
		`(?m)\b(?:echo(?: -n)?|printf \S*%s\S*) (` + quoted + `|[^\s|]+)(?: ?\||\r?$)`)},
	// A line of .pgpass, whose host is no part of an IPv6 address.
	{gate: mayHavePgpass, pattern: regexp.MustCompile(`(?:^|[\s"'])[\w-]*[.*g-z][\w.-]*:(?:\d{4,5}|\*):[A-Za-z*][\w-]*:[A-Za-z*][\w-]*:([^\s"']+)`)},
	{gate: has("setuser"), pattern: regexp.MustCompile(`(?i)\bsetuser\b[^>\n]{1,200}[ "']>([^\s"']+)`)}, // Redis

	// Addresses that are secrets. Some clients print the path apart from its host.
	{gate: has("hook", "/bot", "ping.com", "/ping"), pattern: regexp.MustCompile(
		`(?i)(?:hooks\.slack\.com/|/api/(?:v\d+/)?webhooks/|\.office\.com/webhook\w*/|/webhookb2/|/hooks/catch/|/bot\d+:|hc-ping\.com/|/ping/|` +
			`host='(?:hooks\.slack\.com|hc-ping\.com)'[^/]*url: /)` + urlRest + `|/hooks/([a-z0-9]{26})\b`)},
	{gate: has("/services/t", "/workflows/t", "/triggers/t", "/triggers/e"), pattern: regexp.MustCompile(
		`/(?:services|workflows|triggers)/([TE][A-Z0-9]+/[A-Z0-9]+/[^\s"'<>\\]+)`)},

	{gate: has("bearer"), manyLines: true, pattern: regexp.MustCompile(`(?i)\bbearer(?:[\s+]+|:\s*)["']?(\w[^\s"'\\,;<>)}\]]*)`), confirm: isNoProse},
	{gate: has("basic"), pattern: regexp.MustCompile(`(?i)\bbasic[\s+]+([a-z0-9+/]+=*)`), confirm: isUserAndPassword},
	{gate: has(".ey"), pattern: regexp.MustCompile(`ey[\w-]{8,}\.ey[\w-]{2,}\.[\w-]*`)},
	{gate: has("akia", "asia", "abia", "acca", "a3t"), pattern: regexp.MustCompile(`\b(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])[A-Z0-9]{16}\b`)},
	// A Discord bot's token.
	{gate: both(hasRun(58, isNameByte, "."), has("bot", "discord")), pattern: regexp.MustCompile(`[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}`)},
	// Those of Telegram, Entra, Terraform, Twilio, Airtable and MaxMind.
	{gate: has(":aa", "q~", ".atlasv1.", "_mmk"), pattern: regexp.MustCompile(
		`\b\d{6,12}:AA[\w-]{30,}|[\w~.]{3}\dQ~[\w~.-]{31,}|\w+\.atlasv1\.[\w=-]{40,}|\b\w{36}_mmk\b`)},
	{gate: hasRun(32, isHex, ""), pattern: regexp.MustCompile(`\bSK[0-9a-fA-F]{32}\b|\bpat\w{14}\.[0-9a-f]{64}\b`)},

	{
		gate: has("password ", "passphrase ", "secret ", "token ", "key ", "ticket ", "identified "), pattern: regexp.MustCompile(
			`(?i)(?:password|passphrase|secret|token|(?:api|access|secret|license|server)[ _-]?key|ticket|identified (?:with \w+ )?by) +` +
				`(?:for \S+(?: is| was| =|:) +|(?:is|was|provided|supplied|given|received|used|sent):? +)?(` + quoted + `|[^\s"',;)]+)`),
		confirm: looksSecret,
	},
	{gate: has("key ", "key:", `key"`, "key'"), confirm: opensSomething, pattern: regexp.MustCompile(`(?i)\bkey(?:["']?: ?| )["']?([\w+/=.:-]{14,})`)},
}

var playerRules = []rule{
	{scope: certain, mask: maskEmail, gate: has("@"), confirm: isMailbox, pattern: regexp.MustCompile(
		`[\pL\pN_.+-]+(?:'[\pL\pN_.+-]+)?@(?:[\pL\pN-]+\.)+\pL{2,}`)},
	{scope: certain, mask: maskPlayer, gate: has("steam_", "[u:", "<@"), pattern: regexp.MustCompile(
		`(?i)STEAM_[0-5]:[01]:\d+|\[U:[01]:\d+(?::\d+)?\]|<@[!&]?\d{17,20}>`)},
	{scope: certain, mask: maskPlayer, gate: has("license", "steam:", "discord", "xbl:", "live:", "fivem:", "xuid", "playfab"), pattern: regexp.MustCompile(
		`(?i)\b(?:license2?:|steam:|xbl:|live:|fivem:|xuid\(|(?:discord|playfab|xuid)(?:[ _]?user)?(?:[ _]?id)?[ :#="']+)(\d+\b|[0-9a-f]{8,})`)},
	{scope: certain, mask: maskPlayer, gate: has("player", "user", "account"), confirm: endsName, pattern: regexp.MustCompile(
		`(?i)\b(?:player|user|account)(?:s?/|(?:[ _]?(?:id|name))? +#?)(` + quoted + `|[\w-]*\d[\w-]*)`)},
	{scope: certain, mask: maskID, gate: hasRun(16, isDigit, ""), pattern: regexp.MustCompile(`\d{16,}`), confirm: isPlatformID},
	{scope: certain, mask: maskID, gate: hasRun(16, isHex, "0009"), pattern: regexp.MustCompile(`[0-9a-fA-F]{16,}`), confirm: isPlatformID},
	// Floodgate puts an XUID in a UUID.
	{scope: certain, mask: maskID, gate: has("00000000-0000-0000-0009-"), pattern: regexp.MustCompile(`00000000-0000-0000-0009-[0-9a-fA-F]{12}`)},

	// Where the servers and proxies of Minecraft, and those of the Source engine, print a name.
	{scope: certain, mask: maskPlayer, gate: has("(/", "[/", "|/"), confirm: isNoPlace, pattern: regexp.MustCompile(
		`(\w{3,16})(?: ?[(\[]|\|)/\[?[\da-f]+[.:][\da-f.:%]+\]?:\d+|\[/[\d.]+:\d+\|(\w{3,16})\]`)},
	{scope: certain, mask: maskPlayer, gate: has(" player", "[server connection]"), pattern: regexp.MustCompile(
		`(?:\[(?:connected player|server connection)\]|UUID of player) (\w{3,16})\b`)},
	{scope: certain, mask: maskPlayer, gate: has(" the game", " lost connection:", " issued server", " moved "), confirm: isNoPlace, pattern: regexp.MustCompile(
		`(?:^|: )(\w{3,16}) (?:(?:joined|left) the game|lost connection:|issued server command|moved (?:too quickly|wrongly))`)},
	{scope: certain, mask: maskPlayer, gate: has("><"), pattern: regexp.MustCompile(`"([^"\n]{1,64})<\d+><(?:STEAM_|\[U:)`)},

	// Where databases print the values of a row.
	{scope: certain, gate: has("duplicate entry"), pattern: regexp.MustCompile(`Duplicate entry '(.*?)' for key '`), spare: isInPublicIndex},
	{scope: certain, gate: has("row contains", "key value is", "[parameters: "), pattern: regexp.MustCompile(
		`(?:Failing row contains|duplicate key value is|\[parameters:) (\(.*\))`)},
	{scope: certain, gate: has(" in (", " in(", "like ", "<>", "!="), spare: isOfPublicColumn, pattern: regexp.MustCompile(
		`(?i)\w["\x60]? +(?:not +)?(?:in ?(` + sqlValues + `)|(?:i?like|<>|!=) +('[^'\n]*'|\d+))`)},
	{scope: certain, gate: has("values"), spare: isOfPublicColumns, pattern: regexp.MustCompile(
		`(?i)\) *values *(` + sqlValues + `(?:, *` + sqlValues + `)*)`)},
}

var shapeRules = []rule{
	{scope: everything, mask: maskID, gate: hasRun(12, isHex, "-"), spare: isOfSomethingElse, pattern: regexp.MustCompile(
		`[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`)},
	{scope: everything, mask: maskID, gate: hasRun(32, isHex, ""), confirm: isCompactUUID, spare: isOfSomethingElse, pattern: regexp.MustCompile(
		`[0-9a-fA-F]{32,}`)},
	{scope: everything, mask: maskIP, gate: mayHaveIPv6, confirm: isIPv6, spare: isServer, pattern: regexp.MustCompile(
		`[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*(?:\.\d+\.\d+\.\d+)?`)},
	{scope: everything, mask: maskIP, gate: mayHaveIPv4, confirm: isIPv4, spare: isServerOrVersion, pattern: regexp.MustCompile(
		`\d+(?:\.\d+){3,}`)},
}

// appendSpans runs the pattern only on the lines that pass the gate, since a pattern is the slower by far.
func (r *rule) appendSpans(spans []span, f finder, text, lower string) []span {
	if !r.gate(lower) {
		return spans
	}
	if r.manyLines {
		return r.appendMatches(spans, f, text, 0, len(text))
	}
	start := 0
	for line := range strings.Lines(lower) {
		if len(line) == len(lower) || r.gate(line) {
			spans = r.appendMatches(spans, f, text, start, start+len(line))
		}
		start += len(line)
	}
	return spans
}

func (r *rule) appendMatches(spans []span, f finder, text string, from, to int) []span {
	for _, match := range r.pattern.FindAllStringSubmatchIndex(text[from:to], -1) {
		for match[len(match)-1] < 0 {
			match = match[:len(match)-2]
		}
		s := span{from + match[len(match)-2], from + match[len(match)-1], cmp.Or(r.mask, Mask)}
		if (r.confirm == nil || r.confirm(text, &s)) && (r.spare == nil || !r.spare(f, text, s)) {
			spans = append(spans, s)
		}
	}
	return spans
}
