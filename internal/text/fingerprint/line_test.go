package fingerprint_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
)

func normalise(message string) string { return string(fingerprint.Append(nil, message, "")) }

// messages holds a fault a row: its occurrences match each other, and no other row.
var messages = [][]string{
	{"connection timed out after 5000 ms", "connection timed out after 1.5s", "connection timed out after 2 minutes."},
	{"dial tcp 10.0.0.7:5432: connection refused", "dial tcp [fe80::ab:cdef]:5432: connection refused", "dial tcp db.example.com:5432: connection refused", "dial tcp localhost:1: connection refused"},
	{"dial tcp 10.0.0.7:5432: i/o timeout"},
	{"open /srv/a.dat: no such file", `open C:\Program Files\Game\a.dat: no such file`, "open world.dat: no such file", "open ../saves/a: no such file"},
	{"fetch https://a.example/x?y=z&q=r failed", "fetch http://b/ failed", "fetch /shop/buy?item=sword failed"},
	{"mail to a@example.com bounced", "mail to first.last+tag@example.org bounced"},
	{"bad object deadbeefcafe", "bad object 0x7ffe", "bad object 0b6f4c1e-8d0a-4c57-9a41-3f2e6d7c8b90", "bad object aa:bb:cc:dd:ee:ff", "bad object xKqPzRtWmBvLnA"},
	{"expired on Fri Jun 17 07:07:00 UTC 2026", "expired on 2026-01-02T03:04:05Z", "expired on Monday, 4 May 2026 3:04 PM"},
	{`item "Iron Sword" isn't for sale`, "item 'shield' isn't for sale", "item `a` isn't for sale", "item “bow” isn't for sale", `item "a \"b\" c" isn't for sale`, "item [bow] isn't for sale"},
	{"denied logname= rhost=a user=root", "denied logname=x rhost= user=guest", `denied logname="a b" rhost=::1 user=`},
	{"Invalid user admin from 10.0.0.1", "Invalid user test9 from 10.0.0.2", "Invalid user manager from 10.0.0.3"},
	{"Failed password for root from 10.0.0.1 port 22", "Failed password for git from 10.0.0.2 port 2"},
	{"player Steve not found", "player alex not found", "player Jared not found", "player Zoë not found"},
	{"player inventory not found"},
	{"player wallet not found"},
	{`{"text":"could not save world 1"}`, `{"text":"could not save world 2"}`},
	{`{"text":"the bank is closed"}`},
	{`{"@mt":"the bank is closed"}`},
	{`{"@mt":"the till is empty"}`},
	{"duplicate key\nSTATEMENT:  insert into a values (1)", "duplicate key\nSTATEMENT:  update a\n\tset b = c"},
	{"chat refused text=hello", "chat refused text=bye"},
	{`open() failed, client: 10.0.0.1, host: "a"`, `open() failed, client: 10.0.0.2, host: "b", referrer: "https://example.test/"`},
	{"cannot load user: timeout"},
	{"cannot load user: connection refused"},
	{"room eu-lobby is full", "room 7 is full"},
	{"permission denied for table bans", "permission denied for table orders"},
	{"timeout in database backup"},
	{"timeout in database restore"},
	{"[orders][0] shard failed", "[players][12] shard failed"},
	{`rpc failed: "disk full"`},
	{`rpc failed: "read only"`},
	{"cannot place Unit{owner=ann, items=[a, b]}", "cannot place Unit{hidden, owner=bob}"},
	{"call ended: Status{code=UNAVAILABLE}"},
	{"call ended: Status{code=NOT_FOUND}"},
	{"pod arena-xkqzp evicted", "pod arena-7d9f8 evicted"},
	{"cannot delete 1", "cannot delete 1, 2 and 3", "cannot delete [a, b]", "cannot delete []", `cannot delete ["a","b"]`},
	{"stale id=1", "stale id=1 id=2 id=3"},
	{"lost 1 packet", "lost 20 packets"},
	{"closed, 0 bytes sent, lifetime <1 sec", "closed, 1190 bytes (1.16 KB) sent, lifetime 00:17"},
	{"request failed with status 404"},
	{"request failed with status 503"},
	{"upstream said HTTP/1.1 502"},
	{"upstream said HTTP/1.1 504"},
	{`10.0.0.1 "GET /a HTTP/1.1" 500 12`, `10.0.0.2 "GET /b/7?c=d HTTP/1.1" 500 431`},
	{`10.0.0.1 "GET /a HTTP/1.1" 404 12`},
	{`10.0.0.1 "POST /a HTTP/1.1" 404 12`},
	{"query returned 500 rows", "query returned 12 rows"},
	{"failed: ORA-00942"},
	{"failed: ORA-00060"},
	{"failed: ORD-00942", "failed: ORD-10001"},
	{"failed (SQLSTATE 23505)", "failed SQLSTATE[23505]"},
	{"failed (SQLSTATE 40P01)"},
	{"failed code=P2002"},
	{"failed code=P2025"},
	{"caught aws.s3.model.S3Exception"},
	{"caught java.io.IOException"},
	{"match.settle.failed"},
	{"match.start.failed"},
	{"[auth] unavailable", "\x1b[31m[auth]\x1b[0m unavailable"},
	{"[shop] unavailable"},
	{`msg="save failed" err="disk full" slot=a`, `msg="save failed" err="disk full" slot=b`},
	{`msg="save failed" err="read only" slot=a`},
	{`{"msg":"save failed","who":"ann","n":1}`, `{"msg": "save failed", "who": "bob", "n": 22}`},
	{`{"msg":"load \"a\" failed","who":"ann"}`, `{"msg":"load \"b\" failed","who":"ann"}`},
	{`{"msg":"load \"a\" refused","who":"ann"}`},
	{"Cannot read properties of undefined (reading 'id')"},
	{"Cannot read properties of undefined (reading 'name')"},
	{"@shop/server/main.lua:27: attempt to call a nil value", "^1@shop/server/main.lua:31: attempt to call a nil value^7"},
	{"@bank/server/main.lua:27: attempt to call a nil value"},
	{"玩家123连接超时", "玩家98765连接超时"},
	{"玩家123余额不足"},
	{"игрок 12 не найден", "игрок «Иван» не найден"},
	{"", " \r\n"},
}

func TestOccurrencesMatchAndFaultsDiffer(t *testing.T) {
	for _, table := range [][][]string{messages, traces} {
		seen := map[string]string{}
		for _, occurrences := range table {
			want := normalise(occurrences[0])
			for _, other := range occurrences[1:] {
				assert.Equal(t, want, normalise(other), other)
			}
			assert.NotContains(t, seen, want, "%q matches %q", occurrences[0], seen[want])
			seen[want] = occurrences[0]
		}
	}
}
