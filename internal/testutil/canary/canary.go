// Package canary hides a secret in random nestings of containers and encodings.
package canary

import (
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Start and End are the ends of every secret. No encoding changes them but for NULs, and no other text has them.
const (
	Start = "kqzv"
	End   = "wjxp"
)

// Shows reports whether a text has a part of a secret.
func Shows(text string) bool {
	text = strings.NewReplacer("\x00", "", `\`, "", "u0000", "", "x00", "").Replace(text)
	return strings.Contains(text, Start) || strings.Contains(text, End)
}

// containers hold a secret as some program prints one.
var containers = []string{
	"password=%s", "DB_PW=%s next", "STRIPE_KEY=%s", "GET /cb?code=%s&state=1", "postgres://app:%s@db/arena", "app:%s@tcp(db:3306)/arena",
	"Server=db;Password=a %s;Database=x", "Authorization: Token %s", "Bearer %s", `{"token":"%s"}`, "{'secret': b'%s'}", "<pwd>%s</pwd>",
	"[('X-Api-Key', '%s')]", `["Host","db","X-Auth-Token","%s"]`, `[{"name":"DB_PASSWORD","value":"%s"}]`, "- name: API_KEY\n  value: %s",
	"Password:\n%s\n", `"AUTH" "%s"`, "mysqldump -uroot -p%s arena", "redis-cli -h cache -a '%s' ping", "['pg_dump', '--password', '%s']",
	"[sshpass -p %s ssh]", "steamcmd +login builder %s +quit", "curl -u ci:%s", "https://hooks.slack.com/services/T0/B0/%s",
}

var encodings = []func(string) string{
	url.QueryEscape, url.PathEscape, html.EscapeString, strconv.QuoteToASCII,
	func(text string) string { return "upstream said: " + text + " (attempt 2)" },
	func(text string) string { return "GET /retry?next=" + url.QueryEscape(text) + "&n=1" },
	func(text string) string {
		object, _ := json.Marshal(map[string]any{"msg": text, "list": []string{text}}) // Strings always encode.
		return string(object)
	},
	func(text string) string {
		var escaped strings.Builder
		for _, c := range text {
			if strings.ContainsRune("\"'@=:/\\\n", c) {
				fmt.Fprintf(&escaped, `\u%04x`, c)
			} else {
				escaped.WriteRune(c)
			}
		}
		return escaped.String()
	},
}

// Text returns a text with a secret under up to four encodings, and at times in UTF-16 as well.
func Text(random *rand.Rand) string {
	const alphabet = "abcXYZ019-_.!$*+/"
	secret := []byte(Start + "7")
	for range random.IntN(12) {
		secret = append(secret, alphabet[random.IntN(len(alphabet))])
	}
	text := fmt.Sprintf(containers[random.IntN(len(containers))], string(secret)+End)
	for range random.IntN(5) {
		text = encodings[random.IntN(len(encodings))](text)
	}
	if random.IntN(8) > 0 {
		return text
	}
	var wide []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8)) //nolint:gosec // These are its two bytes.
	}
	return string(wide)
}
