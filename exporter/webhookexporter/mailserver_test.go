package webhookexporter

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"net/mail"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/exporter"
)

// These stand for the steps of a session that are not a command, and for answers that are none.
const (
	greeting  = "greeting"
	endOfData = "end of data"
	hangUp    = "hang up"
	noAnswer  = "no answer"
)

// mailServer speaks SMTP without sockets, so that it works on a fake clock. It has no TLS.
type mailServer struct {
	mu sync.Mutex
	// answers has, by how a step begins, what to say in place of the usual answer.
	answers  map[string]string
	commands []string
	received []receivedMail
}

type receivedMail struct {
	to   []string
	data []byte
}

func (s *mailServer) replaceNetworkOf(e exporter.Logs) {
	for _, d := range e.(*webhookExporter).destinations {
		if transport, ok := d.sender.transport.(*emailTransport); ok {
			transport.server.Dial = func(context.Context, string, string) (net.Conn, error) {
				client, server := net.Pipe()
				go s.serve(textproto.NewConn(server))
				return client, nil
			}
		}
	}
}

func (s *mailServer) answerWith(answers map[string]string) {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers = answers
}

func (s *mailServer) answerTo(step string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commands = append(s.commands, step)
	for start, answer := range s.answers {
		if strings.HasPrefix(step, start) {
			return answer
		}
	}
	verb, _, _ := strings.Cut(step, " ")
	return cmp.Or(map[string]string{
		greeting: "220 ready", "EHLO": "250-hello\r\n250 AUTH CRAM-MD5 PLAIN", "AUTH": "235 welcome", "DATA": "354 go on", "QUIT": "221 bye",
	}[verb], "250 ok")
}

func (s *mailServer) serve(conn *textproto.Conn) {
	defer conn.Close()
	var m receivedMail
	var err error
	for step := greeting; err == nil; {
		answer := s.answerTo(step)
		switch address, isRecipient := strings.CutPrefix(step, "RCPT TO:"); {
		case answer == hangUp:
			return
		case isRecipient && answer[0] == '2':
			m.to = append(m.to, strings.Trim(address, "<>"))
		case step == endOfData && answer[0] == '2':
			s.mu.Lock()
			s.received = append(s.received, m)
			s.mu.Unlock()
		}
		if answer != noAnswer {
			_ = conn.PrintfLine("%s", answer) // The next read fails too.
		}
		if strings.HasPrefix(answer, "354") {
			step = endOfData
			m.data, err = conn.ReadDotBytes()
		} else {
			step, err = conn.ReadLine()
		}
	}
}

// inbox returns the headers of the messages that were accepted for a user of example.invalid.
func (s *mailServer) inbox(t *testing.T, user string) (headers []mail.Header) {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.received {
		if slices.Contains(m.to, user+"@example.invalid") {
			parsed, err := mail.ReadMessage(bytes.NewReader(m.data))
			require.NoError(t, err)
			headers = append(headers, parsed.Header)
		}
	}
	return headers
}

func (s *mailServer) heard() string {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.commands, "\n")
}
