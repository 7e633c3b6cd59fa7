package fingerprint_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
)

// traces is laid out as messages is. It has the shapes that the tests cannot get by running a program.
var traces = [][]string{
	{
		"Error: x\n    at Room.join (/srv/room-3f2a.js:41:9)\n    at next (/srv/node_modules/r/i.js:1:1)\n    at async /srv/app.js:3:1 {\n  code: 'X'\n}",
		"Error: x\r\n    at Object.join [as go] (C:\\a b\\room-77c1.js:4:9)\r\n    at Array.map (<anonymous>)\r\n    at file:///opt/app.js:9:1\r\n",
	},
	{"Error: x\n    at Room.leave (/srv/room.js:41:9)"},
	{"Error: x\n    at query (/srv/node_modules/pg/client.js:1:1)"},
	{"Error: x\n    at connect (/srv/node_modules/pg/client.js:1:1)"},
	{
		"Could not pass event Join to Shop v1.2\njava.lang.NullPointerException\n\tat shop.v1_14_R1.Shop.lambda$buy$0(Shop.java:12) ~[shop.jar:?]\n\tat shop.Shop$$Lambda$198/0x01.run(Unknown Source)\n\tat org.bukkit.A.b(A.java:1)\n\t... 9 more",
		"Could not pass event Join to Shop v1.3\njava.lang.NullPointerException\n\tat app//shop.v1_16_R3.Shop.lambda$buy$4(Shop.java:99)\n\tSuppressed: java.io.IOException\n\t\tat shop.Db.close(Db.java:1)\n\tCaused by: java.lang.Error\n\t\tat shop.Db.x(Db.java:1)",
	},
	{
		"NullReferenceException\n  at Game.Room+<Run>d__3.MoveNext () [0x0001c] in <0123456789abcdef0123456789abcdef>:0\n  at (wrapper managed-to-native) X.Y()",
		"NullReferenceException\n  at Game.Room+<Run>d__14.MoveNext () [0x00002] in /build/Room.cs:83",
	},
	{
		"NullReferenceException\nUnityEngine.Debug:Log(Object)\nRoom.Tick () (at Assets/Room.cs:12)",
		"NullReferenceException\nRoom.Tick () (at Assets/Scripts/Room.cs:40)",
	},
	{"NullReferenceException\nRoom.Join (Player p) (at Assets/Room.cs:12)"},
	{
		"System.Exception: save\n ---> System.IO.IOException: disk 1\n   at Game.Disk.Write(String p) in C:\\a\\Disk.cs:line 12\n   --- End of inner exception stack trace ---\n   at Game.Room.Save() in C:\\a\\Room.cs:line 3",
		"System.Exception: save\n ---> System.IO.IOException: disk 2\n   at System.IO.File.Open(String p)\n   at Game.Disk.Write(String p)\n   --- End of inner exception stack trace ---\n   at Game.Room.Save()",
	},
	{
		"[2026.01.02-03.04.05:678][ 42]LogWindows: Error: Assertion failed: Pawn [File:D:\\a\\Room.cpp] [Line: 122]\n[2026.01.02-03.04.05:678][ 42]LogWindows: Error: \n[2026.01.02-03.04.05:678][ 42]LogWindows: Error: [Callstack] 0x00007ff6a1b2c3d4 Game.exe!FDebug::AssertFailed() []\n[2026.01.02-03.04.05:678][ 42]LogWindows: Error: [Callstack] 0x00007ff6a1b2c3d4 Game.exe!ARoom::Tick() [D:\\a\\Room.cpp:122]",
		"Assertion failed: Pawn [File:/b/Room.cpp] [Line: 7]\n0x0000000004a1b2c3 Game!ARoom::Tick(float) [/b/Room.cpp:7]\n0x00007f0004a1b2c3 libc.so.6!UnknownFunction(0x1)",
	},
	{"Assertion failed: Pawn [File:/b/Room.cpp] [Line: 7]\n0x0000000004a1b2c3 Game!UnknownFunction(0x1)"},
	{"Assertion failed: Pawn [File:/b/Shop.cpp] [Line: 7]\n0x0000000004a1b2c3 Game!UnknownFunction(0x1)"},
	{
		"[script:shop] ^1SCRIPT ERROR: @shop/main.lua:27: attempt to index a nil value (local 'p')^7\n[script:shop] ^3> handler^7 (^5@shop/main.lua^7:80)",
		"SCRIPT ERROR: @shop/main.lua:30: attempt to index a nil value (local 'p')\n> handler (@shop/main.lua:83)",
	},
	{"SCRIPT ERROR: @shop/main.lua:30: attempt to index a nil value (local 'p')\n> handler (@bank/main.lua:83)"},
	{"boom\nmain.save\n\t/a/main.go:4\nnet/http.(*conn).serve\n\t/go/src/net/http/server.go:9", "boom\nmain.save\n\t/b/main.go:40"},
	{"cannot start\nat least 2 players (of 4) are needed", "cannot start\nat least 3 players (of 8) are needed"},
	{"cannot start\nthe map is missing"},
}

func TestStackFollowsMessage(t *testing.T) {
	got := fingerprint.Append(nil, "save 7 failed", "Error: disk full\n    at save (/srv/db.js:1:2)")
	assert.Equal(t, "save <*> failed | Error: disk full | at save db", string(got))
}

func TestStackMayBeOneFrame(t *testing.T) {
	got := fingerprint.Append(nil, "failed", "    at save (/srv/db.js:1:2)")
	assert.Equal(t, "failed | at save db", string(got))
}
