package protocol

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"html"
	"mime/multipart"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

func wide(text string) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(text))) // The type has a fixed size.
	return data
}

// dump returns a minidump of Windows on x64, with an access violation at that offset of Game.exe.
func dump(offset uint32) []byte {
	const system, fault, context, modules, name, base = 100, 200, 400, 800, 1000, 0x40000000
	path := wide(`C:\Users\kqzv\Game.exe`)
	data := append(append([]byte("MDMP"), make([]byte, name)...), path...)
	for at, value := range map[int]uint32{
		8: 3, 12: 32, 32: systemStream, 40: system, 44: exceptionStream, 52: fault, 56: modulesStream, 64: modules,
		system: 9, system + 20: 2, fault + 8: 0xc0000005, fault + 164: context, context + 0xf8: base + offset,
		modules: 1, modules + 4: base, modules + 12: 1 << 20, modules + 24: name, name: uint32(len(path)),
	} {
		binary.LittleEndian.PutUint32(data[at:], value)
	}
	return data
}

func minidumpItem(data []byte) string {
	return fmt.Sprintf("{\"type\":\"attachment\",\"attachment_type\":\"event.minidump\",\"length\":%d}\n%s\n", len(data), data)
}

const formType = "multipart/form-data; boundary=b"

func form(t testing.TB, fields ...string) []byte {
	var body bytes.Buffer
	w := multipart.NewWriter(&body)
	require.NoError(t, w.SetBoundary("b"))
	for i := 0; i < len(fields); i += 2 {
		require.NoError(t, w.WriteField(fields[i], fields[i+1]))
	}
	require.NoError(t, w.Close())
	return body.Bytes()
}

func crashpadForm(t testing.TB) []byte {
	scope, err := msgp.AppendIntf(nil, map[string]any{"event_id": someID, "level": "error", "release": "v4", "tags": map[string]any{"game": "arena-us"}})
	require.NoError(t, err)
	return form(t, "guid", "kqzv", "upload_file_minidump", string(dump(0x1234)), "__sentry-event", string(scope), "__sentry-breadcrumb1", "kqzv")
}

func onlyCrash(t *testing.T, q *Request) plog.LogRecord {
	t.Helper()
	require.Len(t, q.Reports, 1)
	log := q.Reports[0].Record
	assert.Equal(t, plog.SeverityNumberFatal, log.SeverityNumber())
	assert.NotContains(t, fmt.Sprint(log.Body().Str(), log.Attributes().AsRaw()), "kqzv")
	return log
}

func TestAMinidumpIsACrashHoweverItComes(t *testing.T) {
	const event = `{"release": "v4", "level": "fatal", "tags": {"game": "arena-us"}}`
	data := dump(0x1234)
	upload := func(body []byte) func(*Request) error {
		return func(q *Request) error { return q.ReadMinidump(bytes.NewReader(body), formType) }
	}
	for name, read := range map[string]func(*Request) error{
		"from Crashpad": upload(crashpadForm(t)),
		"with JSON":     upload(form(t, "sentry", event, "upload_file_minidump", string(data))),
		"with fields":   upload(form(t, "sentry[release]", "v4", "sentry[tags][game]", "arena-us", "upload_file_minidump", string(data))),
		"in an envelope": func(q *Request) error {
			return q.ReadEnvelope(strings.NewReader("{}\n" + item("event", event) + minidumpItem(append(data, make([]byte, MaxKept)...))))
		},
	} {
		t.Run(name, func(t *testing.T) {
			q := newRequest()
			require.NoError(t, read(q))
			log := onlyCrash(t, q)
			assert.Equal(t, "the process crashed with EXCEPTION_ACCESS_VIOLATION in Game.exe+0x1234", log.Body().Str())
			assert.Equal(t, "v4 arena-us", Attribute(log, record.Deployment)+" "+Attribute(log, record.Game))
		})
	}
}

func TestCrashesAreGroupedByTheirInstruction(t *testing.T) {
	name := func(offset uint32) string {
		q := newRequest()
		require.NoError(t, q.ReadMinidump(bytes.NewReader(dump(offset)), "application/octet-stream"))
		return Attribute(onlyCrash(t, q), record.Fingerprint)
	}
	assert.Equal(t, name(0x1234), name(0x1234))
	assert.NotEqual(t, name(0x1234), name(0x1238))
}

func TestACrashOfAnotherReleaseIsAnotherFaultThoughItsInstructionIsTheSame(t *testing.T) {
	for _, data := range []string{string(dump(0x1234)), "not understood"} {
		name := func(release string) string {
			q := newRequest()
			require.NoError(t, q.ReadMinidump(bytes.NewReader(form(t, "sentry[release]", release, "upload_file_minidump", data)), formType))
			return Attribute(onlyCrash(t, q), record.Fingerprint)
		}
		assert.Equal(t, name("v1"), name("v1"))
		assert.NotEqual(t, name("v1"), name("v2"))
	}
}

func TestAMinidumpThatIsCutShortIsStillACrash(t *testing.T) {
	q, body := newRequest(), form(t, "upload_file_minidump", string(dump(1)))
	require.Error(t, q.ReadMinidump(bytes.NewReader(body[:150]), formType))
	assert.Equal(t, "the process crashed", onlyCrash(t, q).Body().Str())
}

var crashContext = `<?xml version="1.0" encoding="UTF-8"?>
<FGenericCrashContext>
	<RuntimeProperties>
		<CrashGUID>UECC-Linux-1_0000</CrashGUID><CrashType>Assert</CrashType><IsEnsure>false</IsEnsure><LoginId>77aa</LoginId>
		<BuildVersion>++UE5+Release-5.4</BuildVersion><CommandLine>kqzv</CommandLine>
		<ErrorMessage>Assertion failed: Score &gt; 0</ErrorMessage>
		<CallStack>Arena!ARoom::Tick() [Room.cpp:12]&#10;libc</CallStack>
		<PCallStack>Arena 0x0000000025ca0000 + 703394 libc 0x000000000fd40000 + 13034</PCallStack>
	</RuntimeProperties>
	<GameData><__sentry>` + html.EscapeString(`{"release": "v4"}`) + `</__sentry></GameData>
</FGenericCrashContext>`

func unrealReport(marker, context string) []byte {
	archive := []byte(marker)
	number := func(n int) { archive = binary.LittleEndian.AppendUint32(archive, uint32(n)) }
	sized := func(data string) {
		number(len(data))
		archive = append(archive, data...)
	}
	padded := func(name string) { sized(name + strings.Repeat("\x00", 260-len(name))) }
	padded("UECC-Linux-1_0000")
	padded("UECC-Linux-1_0000.uecrash")
	number(0)
	number(2)
	for i, file := range [][2]string{{"Arena.log", "kqzv"}, {unrealContextFile, context}} {
		number(i)
		padded(file[0])
		sized(file[1])
	}
	return deflate(archive)
}

func TestUnrealsCrashReportIsACrash(t *testing.T) {
	const symbols = "Arena!ARoom::Tick() [Room.cpp:12]\nlibc"
	for name, test := range map[string]struct {
		report []byte
		stack  string
	}{
		"Unreal 5":           {unrealReport("CR1", crashContext), symbols},
		"Unreal 4 in UTF-16": {unrealReport("", string(wide("\ufeff"+crashContext))), symbols},
		"without symbols": {
			unrealReport("CR1", strings.Replace(crashContext, "ARoom::Tick", "UnknownFunction", 1)),
			"Assert: Assertion failed: Score > 0\n    at +0x703394 (Arena)\n    at +0x13034 (libc)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			q := newRequest()
			require.NoError(t, q.ReadUnreal(bytes.NewReader(test.report)))
			log := onlyCrash(t, q)
			assert.Equal(t, "Assertion failed: Score > 0", log.Body().Str())
			assert.Subset(t, log.Attributes().AsRaw(), map[string]any{
				record.ExceptionType: "Assert", record.Deployment: "v4", record.Player: "77aa", record.Stacktrace: test.stack,
			})
		})
	}

	q := newRequest()
	require.NoError(t, q.ReadUnreal(bytes.NewReader(deflate([]byte("a format yet to come")))))
	assert.Equal(t, "the process crashed", onlyCrash(t, q).Body().Str())
}

func FuzzCrashUpload(f *testing.F) {
	f.Add(crashpadForm(f))
	f.Add(dump(1))
	f.Add([]byte(crashContext))
	f.Fuzz(func(t *testing.T, data []byte) {
		q := newRequest()
		_ = q.ReadMinidump(bytes.NewReader(data), formType) // Most forms are malformed.
		formReports := len(q.Reports)
		require.NoError(t, q.ReadMinidump(bytes.NewReader(append([]byte("M"), data[min(1, len(data)):]...)), ""))
		require.NoError(t, q.ReadUnreal(bytes.NewReader(unrealReport("CR1", string(data)))))
		require.Len(t, q.Reports, formReports+2, "a crash is never lost")
		assertSound(t, q)
	})
}
