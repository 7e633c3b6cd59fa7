package protocol

import (
	"bufio"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/text/charset"
)

const (
	unrealContextFile = "CrashContext.runtime-xml"
	// maxUnrealBytes is how far a report is inflated in search of that file.
	maxUnrealBytes = 100 << 20
)

type unrealContext struct {
	Properties struct {
		CrashGUID, CrashType, IsEnsure, BuildVersion  string
		ErrorMessage, CallStack, PCallStack, UserName string
		LoginID                                       string `xml:"LoginId"`
	} `xml:"RuntimeProperties"`
	// Event is the JSON in which Sentry's plugin leaves the release, the user and the tags.
	Event string `xml:"GameData>__sentry"`
}

// ReadUnreal reads what Unreal's crash reporter uploads.
func (q *Request) ReadUnreal(body io.Reader) error {
	q.Dropped = append(q.Dropped, "unreal_report")
	err := q.readUnrealReport(body)
	return cmp.Or(q.finishEvent(), err)
}

// readUnrealReport notes a crash even if the report's files cannot be understood.
func (q *Request) readUnrealReport(from io.Reader) error {
	inflated, err := zlib.NewReader(from)
	if err != nil {
		return fmt.Errorf("an Unreal crash report must be compressed with zlib: %w", err)
	}
	q.crash = unknownCrash()
	file, err := findUnrealContext(bufio.NewReader(io.LimitReader(inflated, maxUnrealBytes)))
	if err != nil {
		return nil
	}
	data, err := q.keep("the crash context", file)
	if err != nil {
		return err
	}
	decoding.Lock()
	defer decoding.Unlock()
	// On Windows it is UTF-16, whatever it declares.
	decoder := xml.NewDecoder(strings.NewReader(charset.UTF8(string(data))))
	decoder.Strict, decoder.CharsetReader = false, func(_ string, in io.Reader) (io.Reader, error) { return in, nil }
	var context unrealContext
	_ = decoder.Decode(&context) // A crash may cut it short, and what was read until then stands.
	q.takeUnrealContext(&context, len(data))
	return nil
}

// findUnrealContext reads an archive: a header of two names and two numbers, and then for each file a number,
// a name and the data. Names and data follow their lengths.
func findUnrealContext(in *bufio.Reader) (io.Reader, error) {
	if marker, _ := in.Peek(3); string(marker) == "CR1" { // Reading on meets any error again.
		_, _ = in.Discard(len(marker))
	}
	archive := unrealArchive{in: in}
	archive.name()
	archive.name()
	archive.number()
	archive.number()
	for range MaxItems {
		archive.number()
		name := archive.name()
		file := &section{in, archive.number()}
		if archive.err != nil || name == unrealContextFile {
			return file, archive.err
		}
		_, archive.err = io.Copy(io.Discard, file)
	}
	return nil, errors.New("too many files")
}

// An unrealArchive reads nothing more after its first error.
type unrealArchive struct {
	in  io.Reader
	err error
}

func (a *unrealArchive) number() int64 {
	var n uint32
	if a.err == nil {
		a.err = binary.Read(a.in, binary.LittleEndian, &n)
	}
	return int64(n)
}

func (a *unrealArchive) name() string {
	var name []byte
	if length := a.number(); a.err == nil {
		name, a.err = io.ReadAll(&section{io.LimitReader(a.in, maxHeader), length})
	}
	return strings.TrimRight(string(name), "\x00")
}

func (q *Request) takeUnrealContext(context *unrealContext, size int) {
	p := context.Properties
	if q.event == nil {
		q.event = &event{}
		_ = q.readJSON("the event", strings.NewReader(context.Event), q.replaceEvent) // There is none without the plugin.
	}
	e := q.event
	e.bytes += size
	e.release = cmp.Or(e.release, p.BuildVersion)
	e.user.id, e.user.username = cmp.Or(e.user.id, p.LoginID), cmp.Or(e.user.username, p.UserName)
	if p.CrashGUID != "" {
		e.id = fmt.Sprintf("%032x", sum(p.CrashGUID)) // The reporter may send one crash again.
	}
	if ensure, _ := strconv.ParseBool(p.IsEnsure); ensure {
		e.level = plog.SeverityNumberWarn
	}
	q.crash.class, q.crash.value = cmp.Or(p.CrashType, q.crash.class), cmp.Or(strings.TrimSpace(p.ErrorMessage), q.crash.value)
	hasSymbols := strings.Count(p.CallStack, "!") > strings.Count(p.CallStack, "!UnknownFunction")
	if hasSymbols || p.PCallStack == "" {
		e.trace = strings.TrimSpace(p.CallStack)
	} else {
		q.crash.frames = portableFrames(p.PCallStack)
	}
}

// portableFrame matches a module, its address and an offset, which is all that a build without symbols gives.
var portableFrame = regexp.MustCompile(`(\S+)\s+0x[0-9a-fA-F]+\s*\+\s*([0-9a-fA-F]+)`)

func portableFrames(stack string) (frames []frame) {
	for _, match := range portableFrame.FindAllStringSubmatch(stack, maxFrames) {
		offset, _ := strconv.ParseUint(match[2], 16, 64) // One that is too long gives the highest.
		frames = append(frames, offsetFrame(match[1], offset))
	}
	return frames
}
