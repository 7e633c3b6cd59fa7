package protocol

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/valyala/fastjson"

	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// maxHeader is the bytes of an envelope's or an item's header.
const maxHeader = 64 << 10

// minSkew is the least difference between two clocks that is not taken for time in transit.
const minSkew = time.Minute

type itemHeader struct {
	itemType, attachmentType string
	// length is negative for an item that ends with its line.
	length int64
}

// ReadEnvelope reads a header and then items, each with a header of its own. A bad item blocks no other,
// unless it leaves in doubt where the next begins.
func (q *Request) ReadEnvelope(body io.Reader) error {
	in := bufio.NewReader(body)
	header, err := readHeader(in)
	if err != nil {
		return err
	}
	if err := parse("the envelope's header", header, q.takeHeader); err != nil {
		return err
	}
	err = q.readItems(in)
	return cmp.Or(q.finishEvent(), err)
}

func (q *Request) takeHeader(v *fastjson.Value) error {
	q.EventID, q.traceID = hexID(text(v, "event_id"), 16), text(v, "trace", "trace_id")
	if sent := instant(v, "sent_at"); !sent.IsZero() && q.Arrival.Sub(sent).Abs() >= minSkew {
		q.skew = q.Arrival.Sub(sent)
	}
	return nil
}

func (q *Request) readItems(in *bufio.Reader) error {
	var firstErr error
	for count := 0; ; count++ {
		header, err := readItemHeader(in)
		switch {
		case errors.Is(err, io.EOF):
			return firstErr
		case err != nil:
			return cmp.Or(firstErr, err)
		case count == MaxItems:
			return fmt.Errorf("the envelope is %w: the limit is %d items", ErrTooLarge, MaxItems)
		}
		var payload io.Reader = &line{in: in}
		if header.length >= 0 {
			payload = &section{in, header.length}
		}
		firstErr = cmp.Or(firstErr, q.readItem(header, payload))
		if _, err := io.Copy(io.Discard, payload); err != nil {
			return err
		}
	}
}

func (q *Request) readItem(header itemHeader, payload io.Reader) error {
	switch header.itemType {
	case string(Event):
		return q.readJSON("an event", payload, q.takeEvent)
	case string(CheckIn):
		return q.readJSON("a check-in", payload, q.takeCheckIn)
	case string(Log):
		return q.readLogs(payload)
	}
	q.Dropped = append(q.Dropped, redact.Cut(header.itemType, redact.MaxLabel))
	switch {
	case header.itemType == "client_report":
		_ = q.readJSON("a client report", payload, q.takeClientReport) // Nothing is lost with a bad one.
	case header.itemType == "unreal_report":
		return q.readUnrealReport(payload)
	case header.attachmentType == "event.minidump":
		return q.readDump(payload)
	case header.attachmentType == "event.applecrashreport", header.attachmentType == "playstation.prosperodump":
		q.crash = cmp.Or(q.crash, unknownCrash())
	}
	return nil
}

func (q *Request) readJSON(what string, from io.Reader, take func(v *fastjson.Value, size int) error) error {
	data, err := q.keep(what, from)
	if err != nil {
		return err
	}
	return parse(what, data, func(v *fastjson.Value) error { return take(v, len(data)) })
}

// takeClientReport counts what the SDK has lost, and not what it was told to leave out.
func (q *Request) takeClientReport(v *fastjson.Value, _ int) error {
	for _, entry := range v.GetArray("discarded_events") {
		switch text(entry, "reason") {
		case "sample_rate", "before_send", "event_processor", "ignored":
			continue
		}
		switch text(entry, "category") {
		case "error", "default", "monitor":
			q.Discarded += int64(number(entry, 1e9, "quantity"))
		}
	}
	return nil
}

// ReadStore reads the lone event of the older endpoint. The oldest clients send it as zlib in base64.
func (q *Request) ReadStore(body io.Reader) error {
	in := bufio.NewReader(body)
	body = in
	if start, _ := in.Peek(1); string(start) == "e" { // Reading on meets any error again.
		inflated, err := zlib.NewReader(base64.NewDecoder(base64.StdEncoding, in))
		if err != nil {
			return errors.New("the event is neither JSON nor zlib in base64")
		}
		body = inflated
	}
	if err := q.readJSON("the event", body, q.takeEvent); err != nil {
		return err
	}
	return q.finishEvent()
}

func readHeader(in *bufio.Reader) ([]byte, error) {
	header, err := io.ReadAll(io.LimitReader(&line{in: in}, maxHeader+1))
	if len(header) > maxHeader {
		return nil, fmt.Errorf("a header is %w: the limit is %d bytes", ErrTooLarge, maxHeader)
	}
	return header, err
}

// readItemHeader returns [io.EOF] after the last item.
func readItemHeader(in *bufio.Reader) (header itemHeader, err error) {
	if err := skipLineEnds(in); err != nil {
		return header, err
	}
	data, err := readHeader(in)
	if err != nil {
		return header, err
	}
	err = parse("an item's header", data, func(v *fastjson.Value) error {
		header = itemHeader{text(v, "type"), text(v, "attachment_type"), -1}
		if header.itemType == "" {
			return errors.New("an item's header has no type")
		}
		if declared := text(v, "length"); declared != "" {
			length, err := strconv.ParseUint(declared, 10, 63)
			if err != nil {
				return errors.New("an item's length is not a whole number of bytes")
			}
			header.length = int64(length)
		}
		return nil
	})
	return header, err
}

func skipLineEnds(in *bufio.Reader) error {
	for range maxHeader {
		next, err := in.ReadByte()
		if err != nil {
			return err
		}
		if next != '\n' && next != '\r' {
			return in.UnreadByte()
		}
	}
	return errors.New("an item's header is missing")
}

// A line reads up to the next newline, which it takes but does not return.
type line struct {
	in    *bufio.Reader
	ended bool
}

func (l *line) Read(p []byte) (int, error) {
	if l.ended {
		return 0, io.EOF
	}
	if _, err := l.in.Peek(1); err != nil {
		return 0, err
	}
	buffered, _ := l.in.Peek(min(len(p), l.in.Buffered())) // What is buffered is there.
	before, _, found := bytes.Cut(buffered, []byte("\n"))
	n, taken := copy(p, before), len(before)
	if found {
		l.ended, taken = true, taken+1
	}
	_, err := l.in.Discard(taken)
	return n, err
}

var errShortItem = errors.New("an item is shorter than its length")

// A section reads a declared number of bytes, and fails if there are fewer.
type section struct {
	in   io.Reader
	left int64
}

func (s *section) Read(p []byte) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	n, err := s.in.Read(p[:min(int64(len(p)), s.left)])
	s.left -= int64(n)
	if errors.Is(err, io.EOF) && s.left > 0 {
		err = errShortItem
	}
	return n, err
}
