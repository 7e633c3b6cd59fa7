package backtest

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/jobwatch/jobwatch/internal/durable/seen"
	"github.com/jobwatch/jobwatch/internal/model/record"
)

// pieceSize is the bytes of an OTLP document that are decoded at once.
const pieceSize = 8 << 20

// nesting has the arrays that lead to the records.
var nesting = []string{"resourcelogs", "scopelogs", "logrecords"}

func (r *reader) readOTLP(in io.Reader) error {
	s := splitter{stream: jsontext.NewDecoder(in, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)), size: pieceSize}
	err := s.split(r.addOTLP)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("not valid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	return err
}

// addOTLP takes a document as the collector takes a request, so one that was sent twice counts once.
func (r *reader) addOTLP(document []byte) error {
	logs, err := new(plog.JSONUnmarshaler).UnmarshalLogs(document)
	if err != nil {
		// The rest of the error quotes the log.
		reason, _, _ := strings.Cut(err.Error(), ", error found in")
		return fmt.Errorf("not OTLP JSON after record %d: %s", r.records, reason)
	}
	var ids seen.Identifier
	var from record.Record
	single, log := r.single()
	resource := single.ResourceLogs().At(0)
	for rec := range record.All(logs) {
		if rec.ScopeLogs != from.ScopeLogs {
			from = rec
			rec.Resource.CopyTo(resource.Resource().Attributes())
			r.complete(resource.Resource().Attributes())
			rec.ScopeLogs.Scope().CopyTo(resource.ScopeLogs().At(0).Scope())
		}
		if uid, ok := rec.Log.Attributes().Get(record.UID); !ok || uid.AsString() == "" {
			rec.Log.Attributes().PutStr(record.UID, strconv.FormatUint(uint64(ids.ContentID(rec)), 16))
		}
		at := rec.Time(time.Time{})
		rec.Log.MoveTo(log)
		if err := r.add(single, at); err != nil {
			return err
		}
	}
	return nil
}

// splitter cuts a stream of OTLP documents of any size into small ones.
type splitter struct {
	stream *jsontext.Decoder
	size   int
	yield  func(document []byte) error

	piece  []byte
	pieces int
}

func (s *splitter) split(yield func(document []byte) error) error {
	s.yield = yield
	for {
		s.piece = s.piece[:0]
		if s.stream.PeekKind() == 0 {
			if _, err := s.stream.ReadToken(); err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken stream.
				return err
			}
			return nil
		}
		if err := s.copyObject(nil, 0); err != nil {
			return err
		}
		if err := yield(s.piece); err != nil {
			return err
		}
	}
}

// copyObject adds an object to the piece. A new piece would have to start with opening to be at this place.
func (s *splitter) copyObject(opening []byte, depth int) error {
	if token, err := s.stream.ReadToken(); err != nil {
		return err
	} else if token.Kind() != '{' {
		return fmt.Errorf("not OTLP JSON: the value that ends at byte %d should be an object", s.stream.InputOffset())
	}
	s.piece, opening = append(s.piece, '{'), append(slices.Clip(opening), '{')
	pieces := s.pieces
	for separator := ""; s.stream.PeekKind() != '}'; separator = "," {
		name, err := s.stream.ReadValue()
		if err != nil {
			return err
		}
		member := slices.Concat([]byte(separator), name, []byte(":"))
		key := strings.ToLower(strings.ReplaceAll(strings.Trim(string(name), `"`), "_", ""))
		if key == "resource" && s.pieces > pieces {
			return fmt.Errorf("in a document of over %d MiB, each resource must come before its scopeLogs", s.size>>20)
		}
		if key == nesting[depth] && s.stream.PeekKind() == '[' {
			s.piece = append(append(s.piece, member...), '[')
			err = s.copyArray(slices.Concat(opening, member, []byte("[")), depth)
			opening = append(append(opening, member...), "[]"...)
		} else {
			var value []byte
			value, err = s.stream.ReadValue()
			member = append(member, value...)
			s.piece, opening = append(s.piece, member...), append(opening, member...)
		}
		if err != nil {
			return err
		}
	}
	s.piece = append(s.piece, '}')
	_, err := s.stream.ReadToken()
	return err
}

func (s *splitter) copyArray(opening []byte, depth int) error {
	_, err := s.stream.ReadToken()
	for separator := ""; err == nil && s.stream.PeekKind() != ']'; separator = "," {
		if separator != "" && len(s.piece) > s.size {
			if err := s.yield(append(s.piece, strings.Repeat("]}", depth+1)...)); err != nil {
				return err
			}
			s.piece, s.pieces, separator = append(s.piece[:0], opening...), s.pieces+1, ""
		}
		s.piece = append(s.piece, separator...)
		if depth+1 < len(nesting) {
			err = s.copyObject(opening, depth+1)
		} else {
			var value []byte
			value, err = s.stream.ReadValue()
			s.piece = append(s.piece, value...)
		}
	}
	if err == nil {
		s.piece = append(s.piece, ']')
		_, err = s.stream.ReadToken()
	}
	return err
}
