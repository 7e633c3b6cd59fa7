package redact

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/jobwatch/jobwatch/internal/testutil/canary"
)

// checkMarked takes texts in which «» enclose what must go. All else must stay.
func checkMarked(t *testing.T, r Redactor, texts ...string) {
	t.Helper()
	anyMask := strings.NewReplacer(maskEmail, Mask, maskID, Mask, maskIP, Mask, maskPlayer, Mask)
	for _, marked := range texts {
		var want strings.Builder
		for part := range strings.SplitAfterSeq(marked, "»") {
			kept, _, found := strings.Cut(part, "«")
			want.WriteString(kept)
			if found {
				want.WriteString(Mask)
			}
		}
		got := r.All(strings.NewReplacer("«", "", "»", "").Replace(marked))
		assert.Equal(t, want.String(), anyMask.Replace(got))
		assert.Equal(t, got, r.All(got), "a second time")
	}
}

func TestCommandLines(t *testing.T) {
	checkMarked(t, Redactor{},
		"/usr/bin/mariadb-dump -h mysql -P 3306 -p«sesame» shop", `mysql.exe -p"«open sesame»" shop`, "mysql -p«$esame» -e x", "mysql -p«MyPassword» x",
		`+ mysql '-p«it'\''s mine»' shop`, "mysql -p shop", "mysql -e x && mkdir -pv out", "mysql -e x\nssh -p 22 db", "mkdir -p /srv/mysql",
		"sshpass -p «sesame» ssh -p 2222 db", "docker login -u ci -p «sesame» registry", "docker run -p 80:80 -u 1000:1000 app",
		"mongodump -u ops \\\n  -p «sesame» --gzip", "sqlcmd -S db -P «sesame»", "7z a -p«sesame» a.7z", "smbclient -U «ops%sesame» //nas/x",
		"sqlplus «scott/tiger@db» @run.sql", "steamcmd +login ci «sesame» «F4K3X» +quit", "steamcmd +login anonymous +app_update 740",
		"srcds +rcon_password «sesame» +map de_dust2", "keytool -storepass «sesame»", "New-Login -Password «sesame» -Force",
		"psql --no-password shop", "tool --password --verbose", "tool --password-file /run/pw", "aws s3api get-object --key daily/1.dump",
		"['vault', '--token', '«a b»', 'x']", "('redis-cli', b'-a', b'«sesame»')", `["mysql","-p«a b»","shop"]`, `[]string{"redis-cli", "-a", "«sesame»"}`,
		"[mongosh, -p, «sesame», shop]", "[redis-cli -a «sesame»]", "path: 'mcrcon',\n  spawnargs: [\n    '-p',\n    '«sesame»',\n    'list'\n  ]",
		"args:\n- --api-key\n- «sesame»\n- -v", "[1] => --secret\n    [2] => «sesame»",
	)
}

func TestSecretsThatStandApartFromTheirNames(t *testing.T) {
	checkMarked(t, Redactor{},
		"+ echo «sesame»\n+ docker login -u ci --password-stdin registry", "+ gh auth login --with-token\n+ printf %s «'open sesame'»",
		"echo -n «sesame» | gpg --passphrase-fd 0 -d save.gpg", "+ echo starting\n+ ./settle",
		`return character(s) in header value: «'sesame\n'»`, `Invalid header value b«'sesame\n'»`, `«"sesame\n"» is an invalid header value`,
		"Incorrect API key provided: «s3same42»", "the token provided: expired", "aws configure set aws_secret_access_key «s3same42»",
		"MIGRATE 10.0.0.9 6379 board 0 5000 AUTH2 «mover» «s3same42»", "Unity -batchmode -serial «SC-AAAA-BBBB» -quit",
		"no adapter for '«ops:sesame»@db/realm'", "Island?ServerPassword=«sesame»?MaxPlayers=70", "password=«what?ever»",
		"append: «\"open\nsesame\"» is an invalid header value", `missing "=" after "«sesame»" in connection info string`,
		"API_KEY_STEAM=«s3same42» SECRET_NAME=ArenaProd7 TOKEN_TTL=3600", "using Steam key «4F0A9C2B7D1E6A3F»", "cache key 4f0a9c2b7d1e6a3f",
		`{"key":"«4F0A9C2B7D1E6A3F»"}`, `{"key":"SeasonPassLevel"}`, "password for ops is «s3same42»", "password for user ops: expired",
		"api_key\n  Too short [input_value=«'sesame'», input_type=str]", "port\n  Not a number [input_value='http', input_type=str]",
		"vault login «sesame»", "vault login -method=oidc", "rabbitmqctl add_user ops «sesame»", "signtool sign /p «sesame» Game.exe",
		"sed -i s/__PASSWORD__/«sesame»/ server.cfg", "redis://«:open sesame»@cache:6379/0",
		"DBPASS=«sesame» bypass=on", "DB_PASSWORD_READONLY=«sesame» PASSWORD_MIN_LENGTH=8", "X-RCON: «s3same42»", "rcon: 10.0.0.9:25575",
		"nonnumeric port: '«sesame»'", "<Cookie tkt=«sesame» for />", "SET PASSWORD FOR ops = «'sesame'»",
	)
}

func TestAWrappedErrorIsNoValue(t *testing.T) {
	checkMarked(t, Redactor{},
		"decode body: json: cannot unmarshal string", "load user: redis: nil", "read password: open /run/secrets/db: no such file",
		`ban player: Post "http://admin/ban": EOF`, "load user: «bob:» not found", "password: «redis»",
		`refresh token: {"error":"invalid_grant","refresh_token":"«sesame»"}`, `token: «{"value":"sesame"}»`,
		"save player: java.sql.SQLException: deadlock", "read body: stream error: INTERNAL_ERROR", "parse body: «hello from Al»", "auth: 3 of 12 are down",
		"API_KEY: unbound variable", "load user: ECONNRESET", "get secret: exec: no command", "payload: 1048577 bytes is too long",
		"<html><body><h1>502 Bad Gateway</h1></body></html>", "<note><body>«hello»</body></note>",
	)
}

func TestTheHostOfADSNIsNoMailbox(t *testing.T) {
	checkMarked(t, Redactor{}, "postgres://«ops:sesame»@db.internal:5432/x", "smtp://«al@example.invalid:sesame»@mail.internal", "http://api/x?to=«al@example.invalid»")
}

func TestPairs(t *testing.T) {
	checkMarked(t, Redactor{},
		"[(b'cookie', b'«a=1; b=2»'), (b'host', b'db')]", "[('email', '«Al»')]", "['user', 'score', 'email', 'rank']",
		"rawHeaders: [\n 'X-Auth-Token',\n '«a1»',\n 'Host',\n 'db'\n]", `{"field":"password","message":"too short"}`,
		`{"Name":"/prod/db/password","Type":"SecureString","Value":"«sesame»"}`, `[{"value":"«sesame»","name":"API_KEY"},{"value":"eu","name":"REGION"}]`,
		"- name: DB_PASSWORD\n  value: «sesame»\n- name: REGION\n  value: eu", `<add key="Password" value="«sesame»"/>`, "{Name:DB_PW Value:«sesame»}",
		"Enter password:\r\n«sesame»\r\nnext line", "Password: \npsql: error: no password supplied", "secret: |\n  «one\n  two»\nregion: eu",
		"command: { name: 'auth', args: «[ 'sesame' ]» }", "AUTH «default» «sesame»", "*2\r\n$4\r\nAUTH\r\n$6\r\n«sesame»\r\n", "> AUTH «sesame»",
		"AUTH failed: WRONGPASS invalid", "ERR AUTH <password> called without any password", "CONFIG SET requirepass «sesame1»",
	)
}

func TestNamesAndAddressesOfDatabases(t *testing.T) {
	checkMarked(t, Redactor{},
		"MAPS_KEY=«sesame» ROOT_PW=«x» DB_PASSWORD_PROD=«y» TOKEN_V2=«z»", "stripeKey: «a1b2c3d4e5» mode.key=ranked CACHE_KEY=abc PWD=/srv",
		`{"online_id":"«Racer»"}`, "(using password: YES) token=null", "?code=404&x=1 exit code=137",
		"Uid=sa;Pwd=«a b c»;Timeout=3", "Host=db;Password=«a b»", "Host=db;Password=«a» connection refused",
		"mysql://«app:99/x»@db/shop", "jdbc:oracle:thin:«app/sesame»@//db:1521/x", "-x «ci:sesame»@proxy:3128", "pg:6432:shop:app:«sesame»",
		"pull app:1.2@sha256:1234 failed", "PGPASSWORD=«a1b2c3d4e5» and again «a1b2c3d4e5»",
		"kind: Secret\ndata:\n  «a: YQ==\n  b: Yg==»\ntype: Opaque",
	)
}

func TestPlayersInRowsAndServerLogs(t *testing.T) {
	checkMarked(t, Redactor{},
		"Duplicate entry '«Al's»' for key 'uq_email_idx'", "Duplicate entry '7' for key 'maps.PRIMARY'", "Failing row contains «(1, Al, null)».",
		"WHERE p.steam_id NOT IN «(1, 2)» AND map IN (3, 4)", "WHERE nickname LIKE «'Al%'»",
		"INSERT INTO t (id, username) VALUES «(1, 'Al'), (2, 'Bo')» failed", "INSERT INTO users (name) VALUES ($1)", "INSERT INTO maps (n) VALUES ('a')",
		"«Al_Bo»[/«203.0.113.4»:5123] logged in", "[INFO]: «Al_Bo» lost connection: Timed out", "server (/10.0.0.2:25565) is down",
		`"«Big Al»<2><«STEAM_1:0:1»><CT>" disconnected`,
	)
}

func TestWhatNamesNoPlayerStays(t *testing.T) {
	const id, hash = "0b6f4c1e-8d0a-4c57-9a41-3f2e6d7c8b90", "0123456789abcdef0123456789abcdef"
	checkMarked(t, Redactor{},
		"192.168.1.9 172.16.0.1:80 127.0.0.1 169.254.0.9 100.64.0.1 0.0.0.0 «172.32.0.1»", "[::1]:80 ::1:6379 fd00::5 fe80::1%eth0 ::ffff:10.0.0.1",
		"ip=10.0.0.1 client_ip=«203.0.113.1»",
		`{"matchId":"`+id+`"} X-Request-Id: `+id+" pvc-"+id+" /pods/"+id+" trace_id="+hash, "md5 expected "+hash+", got "+hash,
		"match "+id+": «"+id+"» left", "no match for «"+id+"»", "password hash «"+hash+"»", "kicked «"+id+"»", "match_id%3D"+id,
		"Shop.Buy () [0x0001c] in <"+hash+">:0",
		"requires 2.10.3.1", "Game/5.4.1.2 Chrome/120.0.0.0 lib_1.2.3.4.dll", "upgrade from 1.2.3.4 to 1.2.3.5", "release 40.50.1.2",
		"build failed for «203.0.113.9»", "update from «8.8.4.4»:53", "bans/«203.0.113.9».json", "refused «8.8.4.4»",
		"key=replays/"+hash[:8]+".dem key=board:eu:7 key=config.yaml ?key=«a1b2» key=«Ab3/x9Qk»", "ticket #4821, ticket=SUP-77, ticket SHOP-4821 ticket=«14000000ab»",
		"refresh session: upstream closed early", "session: «a81f0c» expired", "session=«abcdef» expired",
	)
}

func TestARepliesBodyStaysAndARequestsGoes(t *testing.T) {
	checkMarked(t, Redactor{},
		`responded with body: {"detail":"over quota","email":"«a»","token":"«b»"}`, "HTTP 502 body=<html>Bad Gateway</html>", `responseBody={"a":1}`,
		`{"request":{"body":«{"a":1}»},"response":{"body":{"a":2}}}`, `returned 400 for body: «{"a":1}»`, `status=500 body=«{"note":"hi"}»`,
		`returned 500, payload: «{"a":1}»`, `returned 500, request body: «{"a":1}»`,
	)
	assert.Equal(t, `{"error":"sold out"}`, Redactor{}.Attribute("http.response.body", `{"error":"sold out"}`))
}

func TestKeepSparesAllButCredentials(t *testing.T) {
	r := New(Config{Keep: []string{`ORDER-\d+`, `203\.0\.113\.7`}, Patterns: []string{`[A-Z]+-\d+`}}).Knowing("ORDER-666")
	checkMarked(t, r, "ORDER-1 «CARD-2» user=ORDER-3 203.0.113.7 «203.0.113.8»", "password=«ORDER-4» «ORDER-666» user=«{token: ORDER-5}»")
	assert.Equal(t, "ORDER-1", r.Attribute("user.id", "ORDER-1"))
	assert.Equal(t, Mask, r.Attribute("user.id", "Al ORDER-1"))
	assert.Equal(t, Mask, r.Attribute("token", "ORDER-1"))
}

func TestACommentLosesOnlyCredentials(t *testing.T) {
	const comment = "user: ops@example.invalid moves 203.0.113.9, ticket: OPS-7, player 76561197960265729, account={pw: %s}"
	assert.Equal(t, strings.Replace(comment, "%s", Mask, 1), Redactor{}.Credentials(strings.Replace(comment, "%s", "x", 1)))
}

func TestUTF16(t *testing.T) {
	const text, want = "ошибка 失敗しました: password=sesame\r\nagain", "ошибка 失敗しました: password=[redacted]\r\nagain"
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		assert.Equal(t, want, Redactor{}.All(wide))
		assert.Equal(t, "before\n"+want+"\nand after", Redactor{}.All("before\n"+wide+"\nand after"))
		for cut := range strings.Index(wide, "p") {
			assert.Contains(t, Redactor{}.All(wide[cut:]), "assword=[redacted]\r\n", cut)
		}
	}
	checkMarked(t, Redactor{}, `b'p\x00w\x00=\x00«a\x00b»'`)
}

func TestASecretIsFoundUnderAnyNestingOfEncodings(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 5000 {
		text := canary.Text(random)
		require.True(t, canary.Shows(text), "%q", text)
		got := Redactor{}.Excerpt(text, MaxText)
		require.False(t, canary.Shows(got), "%q\n%q", text, got)
		require.Equal(t, got, Redactor{}.Excerpt(got, MaxText))
	}
}

func TestEveryTokenPrefixIsKnownAndNoOrdinaryName(t *testing.T) {
	for _, prefixes := range tokenPrefixes {
		for _, prefix := range prefixes {
			checkMarked(t, Redactor{}, "sent «"+prefix.text+strings.Repeat("FAKE0", 8)+"».")
		}
	}
	checkMarked(t, Redactor{}, "npm_config_user_agent_string hf_hub_download_something s.handleIncomingConnection task-scheduler-for-the-arena API-GATEWAY-IS-UNREACHABLE")
}
