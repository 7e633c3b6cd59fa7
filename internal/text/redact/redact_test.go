package redact

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

// filler makes credentials at run time, so that no scanner takes this file for a leak.
func filler(n int) string { return strings.Repeat("A1B2", n)[:n] }

func TestRemovesEachKind(t *testing.T) {
	for text, want := range map[string]string{
		"kicked 76561197960265729 and 76561202255233023":         "kicked [id] and [id]",
		"STEAM_0:1:4491990 [U:1:8983981:1] <@80351110224678912>": "[player] [player] [player]",
		"x 2533274790395905 0009000000000001 xuid(12345)":        "x [id] [id] xuid([player])",
		"epic 0002a1b2c3d4e5f60718293a4b5c6d7e left":             "epic [id] left",
		"PlayFabId: 5A1B2C3D4E5F607":                             "PlayFabId: [redacted]",
		"00000000-0000-0000-0009-01f64f65c7c3 joined":            "[id] joined",
		"license:" + filler(40) + " steam:110000100000001":       "license:[player] steam:[player]",
		"discord:80351110224678912 fivem:12 ip:203.0.113.1":      "discord:[player] fivem:[player] ip:[redacted]",
		"to a.b+c@example.invalid, ?to=a%40example.invalid":      "to [email], ?to=[email]",
		"dial 198.51.100.17:5432, from 203.0.113.9.":             "dial [ip]:5432, from [ip].",
		"[2001:db8::1]:443 ::ffff:203.0.113.1":                   "[[ip]]:443 [ip]",
		"peer 2001:db8:0:0:0:0:0:1:25565 closed":                 "peer [ip]:25565 closed",
		"jwt eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0. refused":       "jwt [redacted] refused",
		"sent BEARER " + filler(12) + " and Basic dXNlcjpwdw==":  "sent BEARER [redacted] and Basic [redacted]",
		"Authorization: Token abc def\nnext":                     "Authorization: [redacted]\nnext",
		"postgres://game:p@ss/w0rd@db:5432/x":                    "postgres://[redacted]@db:5432/x",
		"redis://:pw@cache game:pw@tcp(db:3306)/x":               "redis://[redacted]@cache [redacted]@tcp(db:3306)/x",
		"GET /a?key=k1&monkey=1&X-Amz-Signature=s&sig=t":         "GET /a?key=[redacted]&monkey=1&X-Amz-Signature=[redacted]&sig=[redacted]",
		"https://hooks.slack.com/services/T0/B0/x failed":        "https://hooks.slack.com/[redacted] failed",
		"https://discord.com/api/v10/webhooks/1/x failed":        "https://discord.com/api/v10/webhooks/[redacted] failed",
		"AKIA" + filler(16) + " ghp_" + filler(36):               "[redacted] [redacted]",
		"sk_live_" + filler(24) + " cfxk_" + filler(20):          "[redacted] [redacted]",
		"-----BEGIN EC PRIVATE" + " KEY-----\nAB\nCD":            "[redacted]",
		`{"accessToken": "a \" b", "n": 1}`:                      `{"accessToken": "[redacted]", "n": 1}`,
		`"{\"password\":\"a b\",\"n\":1}"`:                       `"{\"password\":\"[redacted]\",\"n\":1}"`,
		"PGPASSWORD=x Server=db;Pwd=y; --api-token z":            "PGPASSWORD=[redacted] Server=db;Pwd=[redacted]; --api-token [redacted]",
		"400, request body: {\"a\": \"}\",\n\"b\": [1]} sent":    "400, request body: [redacted] sent",
		"player 4711 and user 'Big Al' at /players/p42/items":    "player [player] and user [player] at /players/[player]/items",
		"bad \x82\xff bytes":                                     "bad ‚ÿ bytes",
	} {
		assert.Equal(t, want, Redactor{}.Head(text, MaxText))
	}
}

func TestRemovesValuesHoweverTheyAreWritten(t *testing.T) {
	for text, want := range map[string]string{
		"accesstoken=x dbpassword=y password2=z":           "accesstoken=[redacted] dbpassword=[redacted] password2=[redacted]",
		"password=a;b,c)d&e next (pwd=f), ok":              "password=[redacted] next (pwd=[redacted]), ok",
		"{'password': b'a b', 'n': 1}":                     "{'password': b'[redacted]', 'n': 1}",
		"[password] => x\nuser[email]=y":                   "[password] => [redacted]\nuser[email]=[redacted]",
		"<Password>a b</Password><n>1</n>":                 "<Password>[redacted]</Password><n>1</n>",
		"Key (username)=(Big Al) exists":                   "Key (username)=[redacted] exists",
		"CraftPlayer{name=Al} by User(id=1, name=Al) left": "CraftPlayer[redacted] by User[redacted] left",
		"players=[Al, Bo] players=12":                      "players=[redacted] players=12",
		"request body {'a': '}'} sent":                     "request body [redacted] sent",
		"body:\n{\n \"a\": 1\n}\nnext":                     "body:\n[redacted]\nnext",
		"body=a=1&b=two words\nnext":                       "body=[redacted]\nnext",
		`"a\nuser=x \nBearer abcdef"`:                      `"a\nuser=[redacted] \nBearer [redacted]"`,
		`{\\\"token\\\":\\\"a b\\\"}`:                      `{\\\"token\\\":\\\"[redacted]\\\"}`,
		`next=%2Fa%3Ftoken%3Dx a\u0026sig\u003dy`:          `next=%2Fa%3Ftoken%3D[redacted] a\u0026sig\u003d[redacted]`,
		`ids=1%2C76561197960265729%2076561197960265730`:    `ids=1%2C[id]%20[id]`,
		`amqp:\/\/game:pw@mq`:                              `amqp:\/\/[redacted]@mq`,
		"curl -u game:pw, password 'a b c', token a81f0c":  "curl -u [redacted], password [redacted], token [redacted]",
		"source:2001:db8::1: reset, srv203.0.113.1":        "source:[ip]: reset, srv[ip]",
		"\x1b[31mtoken\x1b[0m=x \x1b[36muser=\x1b[0mAl":    "token=[redacted] user=[redacted]",
		"o'neil@example.invalid":                           "[email]",
		"user 1 user 2":                                    "user [player] user [player]",
		"Bot M" + filler(25) + ".A1B2C3." + filler(38):     "Bot [redacted]",
	} {
		assert.Equal(t, want, Redactor{}.Head(text, MaxText))
	}
}

func TestRemovesEveryTokenPrefix(t *testing.T) {
	for prefix, length := range map[string]int{
		"AKIA": 16, "ASIA": 16, "AIza": 35, "ghp_": 36, "gho_": 36, "ghu_": 36, "ghs_": 36, "ghr_": 36, "github_pat_": 82,
		"glpat-": 20, "xoxb-": 40, "xoxp-": 40, "sk_live_": 24, "rk_live_": 24, "glc_": 32, "glsa_": 41, "sntrys_": 60, "sntryu_": 64,
	} {
		assert.Equal(t, `(\n[redacted])`, Redactor{}.Head(`(\n`+prefix+filler(length)+")", MaxText), prefix)
	}
}

func TestKeepsWhatTheReaderNeeds(t *testing.T) {
	for _, text := range []string{
		"timed out after 5000 ms on port 7777 at 12:30:45, 2026-10-18T12:00:04Z",
		"v1.20.4.1, version 1.20.4.1, 1.2.3.4.5 and 2026.10.18-4",
		"at Room.join (/srv/user.js:41:9) in Face::Add and std::vector",
		"pkg@1.2.3 Object@62e136d3 @shop/main.lua icon@2x.png",
		"basic validation failed; Bearer token missing; license: MIT; region ASIA",
		"http://host:7777/pkg@latest at 1799143230500000 and 1799143230500000000",
		"commit 29b5ec25a1b2c3d4e5f60718293a4b5c6d7e8f90, mac 00:1a:2b:3c:4d:5e",
		"token_count=3 ZIP=12345 membership: gold; user not found; duplicate key: 7",
		"load user: connection refused; read body: unexpected EOF; refresh token: context deadline exceeded",
		"GET http://auth:8080/users/v2.js: Unexpected token '<', password reset failed",
		`{"version": "1.20.4.1", "players": 12} Session::Tick dead::beef`,
	} {
		assert.Equal(t, text, Redactor{}.Head(text, MaxText))
	}
}

func TestAttributesAreJudgedByName(t *testing.T) {
	r := New(Config{Attributes: []string{"guild"}, Patterns: []string{`CARD-\d+`}})
	for _, key := range []string{"user.id", "enduser.id", "player_name", "X-Api-Key", "http.request.body", "steamID", "Guild"} {
		assert.Equal(t, Mask, r.Attribute(key, "x"), key)
	}
	const id = "0b6f4c1e-8d0a-4c57-9a41-3f2e6d7c8b90"
	assert.Equal(t, id, r.Attribute(record.RunID, id))
	assert.Equal(t, "1.20.4.1", r.Attribute(record.Deployment, "1.20.4.1"))
	assert.Equal(t, "sync-[id]", r.Attribute(record.RunID, "sync-76561197960265729"))
	assert.Equal(t, "pay [redacted] guild=[redacted] [id]", r.Attribute(record.Job, "pay CARD-12 guild=Owls "+id))
}

func TestAPrivateAttributeLeavesTheMessageToo(t *testing.T) {
	rec := record.New()
	rec.Log.Attributes().PutStr("player.name", "Notchless")
	assert.Equal(t, "[redacted] fell out of the world", Redactor{}.For(rec).Head("Notchless fell out of the world", MaxText))
}

func TestNestedFieldsLeaveTheMessageToo(t *testing.T) {
	rec := record.New()
	require.NoError(t, rec.Log.Attributes().FromRaw(map[string]any{"party": map[string]any{"players": []any{"Ann", "Bob"}}, "user.id": 500}))
	require.NoError(t, rec.Log.Body().FromRaw(map[string]any{
		"msg": "ZED cannot join Ann, Bob and 500 of Owls after 5000 ms", "user": map[string]any{"name": "Zed"}, "guild": map[string]any{"tag": "Owls"},
	}))
	got := New(Config{Attributes: []string{"guild.tag"}}).For(rec).Head(rec.Message(), MaxText)
	assert.Equal(t, `{"guild":{"tag":"[redacted]"},"msg":"[redacted] cannot join [redacted], [redacted] and [redacted] of [redacted] after 5000 ms","user":[redacted]}`, got)
}

func TestOwnRulesSpoilNeitherMasksNorOtherRules(t *testing.T) {
	r := New(Config{Patterns: []string{`x*`, `dact`, `example`}}).Knowing("email", "winner")
	assert.Equal(t, "[email] a[redacted] token=[redacted]", r.Head("winner@example.invalid axx token=1", MaxText))
}

func TestALongTextWithoutSpacesLeaksNothingAtItsCuts(t *testing.T) {
	const limit = 40
	for pad := range 30 {
		for _, unit := range []string{"winner@example.invalid,", strings.Repeat("w", 900) + "@example.invalid,"} {
			commas := strings.Repeat(",", pad)
			text := commas + strings.Repeat(unit, 3*margin/len(unit)) + commas
			assert.NotRegexp(t, "w|lid", Redactor{}.Head(text, limit)+Redactor{}.Tail(text, limit))
		}
	}
	assert.Equal(t, "body: [redacted] sent", Redactor{}.Tail("body: {"+strings.Repeat("a ", 2*margin)+"} sent", limit))
}

func TestNoCutSplitsASecretOrACharacter(t *testing.T) {
	const limit = 40
	for pad := range limit + 5 {
		text := strings.Repeat("é", pad) + " winner@example.invalid " + strings.Repeat("é", pad)
		for _, cut := range []string{Redactor{}.Head(text, limit), Redactor{}.Tail(text, limit)} {
			assert.True(t, utf8.ValidString(cut) && len(cut) <= limit, cut)
			assert.NotRegexp(t, "win|lid", cut)
		}
	}
	huge := "token=" + filler(margin+limit-20) + " winner@example.invalid " + filler(1<<20)
	assert.Equal(t, "token=[redacted]", strings.TrimSuffix(Redactor{}.Head(huge, limit), ellipsis))
}

// checkAround holds for any text before and after a secret.
func checkAround(t *testing.T, before, after string) {
	r := configured
	secrets := []string{"zqxj@example.invalid", "ghp_zqxj" + filler(32), "redis://:zqxj@cache"}
	text := before + " " + secrets[len(before)%len(secrets)] + " " + after
	limit := []int{40, MaxText}[len(after)%2]
	for _, redact := range []func(string, int) string{r.Head, r.Tail, r.Excerpt} {
		got := redact(text, limit)
		if !strings.Contains(before+after, "zqxj") {
			require.NotContains(t, got, "zqxj", "%q", text)
		}
		require.True(t, utf8.ValidString(got) && len(got) <= limit, "%q", text)
		require.Equal(t, got, redact(got, limit), "a second redaction of %q", text)
	}
}

var configured = New(Config{Patterns: []string{`CARD-\d+`}, Keep: []string{`443`}}).Knowing("red")

func TestAnyMixOfSyntaxLeaksNothingAndSettles(t *testing.T) {
	parts := append(strings.Fields(`user body token players key pwd = : :: ; , & . @ / // - " ' \" \ \n { } [ ] ( ) < > %3D %20
		a b v é 1 443 red ::1 1.2.3.4 2001:db8::1 76561197960265729 CARD-1 Bearer http:// [redacted] [ip] [player] …
		mysql -p --token AUTH name value returned %22 &amp; \u0040 + match session 10.0.0.1`), " ", " ", "\n", "\xff", "\x00")
	random := rand.New(rand.NewPCG(1, 2))
	mix := func() (text string) {
		for range random.IntN(10) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	for range 5000 {
		checkAround(t, mix(), mix())
	}
}

func FuzzRedact(f *testing.F) {
	f.Add(`{"a": "b"`, "::1 \\\"x=")
	f.Add("body: [1] user='a' <pwd>b</pwd> Bearer c", "1.2.3.4.76561197960265729 http://a:b@c token%3Dd User(id=1)")
	f.Fuzz(checkAround)
}

// BenchmarkRedact has ordinary texts, and at two sizes those that would show a cost above linear.
func BenchmarkRedact(b *testing.B) {
	texts := map[string]string{
		"plain":   "settling match 4711: connection timed out after 5000 ms",
		"private": "player 76561197960265729 from 203.0.113.9:7777 failed: token=abc",
		"trace":   strings.Repeat("\tat com.example.arena.Room.tick(Room.java:41) ~[server.jar:?]\n", 30),
	}
	for _, unit := range []string{
		"a", ":", "1.", "a@", "://a:", "user=", "user: ", "players=1 ", "pwd=a,", `pwd={"`, `\`, "<pwd>", "user '", "-----BEGIN PRIVATE" + " KEY", "ey.ey",
		"%25", "a+-", "mysql -p'", "--key a/", "-u,", "-u=", "AUTH ", "AUTH,", "key=ab/", "{value:", "name:pwd ", "'pwd',", "body:", "1.2.3.4 ", "ghp_.", " in (", "\n", "a\x00", "sqlplus,", "--pwd,", "'--pwd',",
	} {
		for _, size := range []int{16 << 10, 256 << 10} {
			texts[fmt.Sprintf("%q to %d", unit, size)] = strings.Repeat(unit, size/len(unit))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(texts[name])))
			for b.Loop() {
				Redactor{}.Excerpt(texts[name], MaxText)
			}
		})
	}
}

func TestAValueThatOnlyALineNamesRewritesNoLabel(t *testing.T) {
	rec := record.New()
	rec.Log.Attributes().PutStr(record.Original, `{"user":"economy","password":"steam"}`)
	r := Redactor{}.For(rec)
	assert.Equal(t, "[redacted] on [redacted]", r.Head("economy on steam", MaxText))
	assert.Equal(t, "economy on steam", r.Attribute("team", "economy on steam"))
}
