package promise

import (
	"bytes"
	"cmp"
	"io"
	"mime"
	"mime/multipart"
	"net"
	"net/mail"
	"net/textproto"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/model/alert"
)

// listenForMail must be called outside the bubble. The fake clock stands still while the collector
// talks to the server, and a message's time is that of its Date header.
func (d *destination) listenForMail(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	d.mailURL = "smtp://" + listener.Addr().String()
	var sessions sync.WaitGroup
	sessions.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			sessions.Go(func() { d.serveMail(t, textproto.NewConn(conn)) })
		}
	})
	t.Cleanup(func() {
		assert.NoError(t, listener.Close())
		sessions.Wait()
	})
}

var mailAnswers = map[string]string{"EHLO": "250-hello\r\n250 AUTH PLAIN", "AUTH": "235 welcome", "DATA": "354 go on", "QUIT": "221 bye"}

func (d *destination) serveMail(t *testing.T, conn *textproto.Conn) {
	defer conn.Close()
	for answer := "220 ready"; conn.PrintfLine("%s", answer) == nil; {
		if strings.HasPrefix(answer, "354") {
			data, err := conn.ReadDotBytes()
			if err != nil {
				return
			}
			answer = d.takeMail(t, data)
			continue
		}
		command, err := conn.ReadLine()
		if err != nil {
			return
		}
		verb, _, _ := strings.Cut(command, " ")
		answer = cmp.Or(mailAnswers[verb], "250 ok")
	}
}

func (d *destination) takeMail(t *testing.T, data []byte) (answer string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.requests++
	if d.refusal != 0 {
		return "451 try again later"
	}
	m, err := readMail(data)
	assert.NoError(t, err, "%s", data)
	d.keep(m)
	return "250 taken"
}

// readMail gives a message the name of its thread for an IncidentKey.
func readMail(data []byte) (m message, _ error) {
	whole, err := mail.ReadMessage(bytes.NewReader(data))
	if err != nil {
		return m, err
	}
	_, parameters, err := mime.ParseMediaType(whole.Header.Get("Content-Type"))
	if err != nil {
		return m, err
	}
	part, err := multipart.NewReader(whole.Body, parameters["boundary"]).NextPart()
	if err != nil {
		return m, err
	}
	text, err := io.ReadAll(part)
	if err != nil {
		return m, err
	}
	id, _, _ := strings.Cut(strings.TrimPrefix(whole.Header.Get("Message-ID"), "<"), "@")
	m.id, m.text = strings.Replace(id, ".", ":", 1), string(text)
	m.IncidentKey = m.incident()
	m.readHeadline(m.text)
	m.at, err = whole.Header.Date()
	return m, err
}

// nameThreads gives each e-mail the key of its incident. A thread that is about none of the alerts is a digest's.
func (d *destination) nameThreads(mails, alerts []message) {
	keys := map[string]string{}
	for _, a := range alerts {
		keys[alert.GroupKey(d.id(), a.IncidentKey)] = a.IncidentKey
	}
	for i, m := range mails {
		mails[i].IncidentKey = cmp.Or(keys[m.IncidentKey], "digest:"+m.IncidentKey)
		mails[i].id = strings.Replace(m.id, m.IncidentKey, mails[i].IncidentKey, 1)
	}
}
