package mailer

import (
	"context"
	"errors"
	"io"
	"net/mail"
	"net/textproto"
	"slices"

	"github.com/wneessen/go-mail/smtp"

	"github.com/jobwatch/jobwatch/internal/plumbing/retry"
)

// The reply codes that have a meaning of their own here.
const (
	// OK is how a server accepts a message.
	OK          = 250
	closing     = 421
	loginNeeded = 530
)

// An Answer is what became of a message for one recipient.
type Answer struct {
	Class retry.Class
	// Code is 0 if the server did not answer, and Text is then the error. Text is not redacted.
	Code int
	Text string
	// Personal means that the server has turned away this recipient, and not the session or the message.
	Personal bool
}

// Send returns an answer for each address in to. The message goes to those whom the server takes,
// whatever it says of the others, where the library's own Send would give up on all.
func (s Server) Send(ctx context.Context, from string, to []string, message []byte) []Answer {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	answers := make([]Answer, len(to))
	shared := s.converse(ctx, from, to, message, answers)
	for i := range answers {
		if answers[i].Class == "" {
			answers[i] = shared
		}
	}
	return answers
}

// converse fills in the answers of the recipients who are turned away, and returns that of all others.
func (s Server) converse(ctx context.Context, from string, to []string, message []byte, answers []Answer) Answer {
	session, err := s.connect(ctx)
	if err != nil {
		return answerOf(err, retry.Unauthorized)
	}
	defer func() { _ = session.Quit() }() // What the server has accepted stays so.

	if err := errors.Join(session.UpdateDeadline(s.Timeout), session.Mail(path(from))); err != nil {
		return answerOf(err, retry.Unauthorized)
	}
	for i, address := range to {
		err := session.Rcpt(path(address))
		if err == nil {
			continue
		}
		answer := answerOf(err, retry.Rejected)
		if answer.Code == 0 || answer.Code == loginNeeded {
			return answerOf(err, retry.Unauthorized)
		}
		answer.Personal = answer.Code != closing
		answers[i] = answer
	}
	if !slices.Contains(answers, Answer{}) {
		return Answer{}
	}
	receipt, err := s.write(session, message)
	if err != nil {
		return answerOf(err, retry.Rejected)
	}
	return Answer{Class: retry.Delivered, Code: OK, Text: receipt}
}

// write sends the message. Only the answer to its end means that it is accepted.
func (s Server) write(session *smtp.Client, message []byte) (receipt string, err error) {
	if err := session.UpdateDeadline(s.Timeout); err != nil {
		return "", err
	}
	var data io.WriteCloser
	if data, err = session.Data(); err != nil {
		return "", err
	}
	if _, err := data.Write(message); err != nil {
		return "", err
	}
	err = data.Close()
	return data.(*smtp.DataCloser).ServerResponse(), err
}

// answerOf classes a failure. In SMTP a 4xx passes, and a 5xx is final: its class is then the given
// one, since that depends on what was refused.
func answerOf(err error, final retry.Class) Answer {
	reply, answered := errors.AsType[*textproto.Error](err)
	switch {
	case !answered:
		return Answer{Class: retry.OfError(err), Text: err.Error()}
	case reply.Code/100 == 5:
		return Answer{Class: final, Code: reply.Code, Text: reply.Msg}
	}
	return Answer{Class: retry.ServerError, Code: reply.Code, Text: reply.Msg}
}

// path returns an address as the envelope has it: in angle brackets, and quoted where it must be.
func path(address string) string { return (&mail.Address{Address: address}).String() }
