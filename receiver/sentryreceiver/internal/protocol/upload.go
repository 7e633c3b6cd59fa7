package protocol

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"strings"
	"sync"

	"github.com/tinylib/msgp/msgp"
	"github.com/valyala/fastjson"
)

// decoding lets one crash report be decoded at a time. Deeply nested MessagePack or XML takes tens of megabytes.
var decoding sync.Mutex

// ReadMinidump reads what Crashpad and Breakpad upload: a form with a minidump and the event, or a bare minidump.
func (q *Request) ReadMinidump(body io.Reader, contentType string) error {
	var err error
	_, params, _ := mime.ParseMediaType(contentType) // Any other type is that of a bare minidump.
	if boundary := params["boundary"]; boundary != "" {
		err = q.readForm(multipart.NewReader(body, boundary))
	} else {
		err = q.readDump(body)
	}
	if q.crash != nil {
		q.Dropped = append(q.Dropped, "attachment")
	} else if err == nil {
		err = errors.New("the request has no minidump, as its body or as the field upload_file_minidump")
	}
	return cmp.Or(q.finishEvent(), err)
}

// readDump notes a crash however little of its minidump arrives, or can be understood.
func (q *Request) readDump(from io.Reader) error {
	head, err := q.keepHead(from, MaxItem)
	if len(head) > 0 {
		q.crash = minidump(head).crash()
	}
	return err
}

func (q *Request) readForm(form *multipart.Reader) error {
	var fields event
	defer func() { q.event = wholeOr(q.event, &fields) }()
	for range MaxItems {
		part, err := form.NextRawPart()
		if err == io.EOF { // A form that is cut short gives an error that wraps it.
			return nil
		}
		if err != nil {
			return formError{err}
		}
		// The minidump may still follow a bad event, and is enough for an alert.
		switch name := part.FormName(); {
		case name == "upload_file_minidump":
			if err := q.readDump(part); err != nil {
				return err
			}
		case name == "__sentry-event":
			_ = q.readPackedEvent(part)
		case name == "sentry":
			_ = q.readJSON("the event", part, q.replaceEvent)
		case strings.HasPrefix(name, "sentry["):
			value, _ := q.keep("a field", part)
			fields.takeField(name, validText(value))
		}
	}
	return fmt.Errorf("the form is %w: the limit is %d fields", ErrTooLarge, MaxItems)
}

// A formError hides the text of its cause, which may quote the body.
type formError struct{ cause error }

func (formError) Error() string   { return "the form is malformed or cut short" }
func (e formError) Unwrap() error { return e.cause }

// readPackedEvent reads the event that the native SDK keeps on disk as MessagePack, for Crashpad to send.
func (q *Request) readPackedEvent(from io.Reader) error {
	packed, err := q.keep("the event", from)
	if err != nil {
		return err
	}
	decoding.Lock()
	defer decoding.Unlock()
	var unpacked bytes.Buffer
	if _, err := msgp.UnmarshalAsJSON(&unpacked, packed); err != nil {
		return err
	}
	return q.readJSON("the event", &unpacked, q.replaceEvent)
}

func (q *Request) replaceEvent(v *fastjson.Value, size int) error {
	q.event = readEvent(v)
	q.event.bytes = size
	// It was written before the crash, with the time of the scope's last change and the scope's level.
	q.event.at, q.event.level = q.Arrival, 0
	return nil
}

// takeField reads a field such as sentry[tags][game], in which a program without an SDK describes its crash.
func (e *event) takeField(name, value string) {
	e.bytes += len(value)
	switch name {
	case "sentry[release]":
		e.release = value
	case "sentry[environment]":
		e.environment = value
	case "sentry[server_name]":
		e.host = value
	case "sentry[user][id]":
		e.user.id = value
	}
	if key, ok := strings.CutPrefix(name, "sentry[tags]["); ok {
		e.addTag(strings.TrimSuffix(key, "]"), value)
	}
}

// wholeOr prefers a whole event to single fields.
func wholeOr(whole, fields *event) *event {
	if whole == nil && fields.bytes > 0 {
		return fields
	}
	return whole
}
