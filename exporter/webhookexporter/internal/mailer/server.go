// Package mailer hands a message to an SMTP server, and gives the server's answer for each recipient.
package mailer

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/jobwatch/jobwatch/internal/plumbing/httpserver"
)

// maxRead is the most that a server may say in one session, its certificates included.
const maxRead = 1 << 20

var defaultPorts = map[string]string{"smtp": "587", "smtps": "465"}

// Server says how to reach a mail server and log in.
type Server struct {
	Host string
	Port int
	// ImplicitTLS means that TLS begins with the connection, and not with STARTTLS.
	ImplicitTLS bool
	// TLS is nil if there is to be none, which is allowed only on loopback.
	TLS *tls.Config
	// Username is "" if the server needs no login.
	Username, Password string
	// Timeout is for each step: connecting, logging in, naming the recipients and sending the message.
	Timeout time.Duration
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

// ParseURL returns the server at an smtp or smtps address. Its errors do not show the address.
func ParseURL(address string) (Server, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || defaultPorts[u.Scheme] == "" {
		return Server{}, errors.New("url must be a mail server's, such as smtp://mail.example.invalid:587 or smtps://mail.example.invalid:465")
	}
	if u.User != nil || u.Path != "" && u.Path != "/" || u.RawQuery != "" {
		return Server{}, errors.New("url must have only a host and a port; the login goes in email::username and email::password")
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPorts[u.Scheme]), 10, 16)
	if err != nil || port == 0 {
		return Server{}, errors.New("url must have a port from 1 to 65535")
	}
	return Server{Host: u.Hostname(), Port: int(port), ImplicitTLS: u.Scheme == "smtps", Dial: new(net.Dialer).DialContext}, nil
}

// IsLoopback reports whether the server is on this machine, so that nothing crosses a network.
func (s Server) IsLoopback() bool { return httpserver.IsLoopback(s.Host) }

// connect returns a session that has logged in. Its connection is closed when ctx ends.
func (s Server) connect(ctx context.Context) (*smtp.Client, error) {
	secure, policy := s.security()
	dial := func(dialing context.Context, network, _ string) (net.Conn, error) {
		conn, err := s.Dial(dialing, network, net.JoinHostPort(s.Host, strconv.Itoa(s.Port)))
		if err != nil {
			return nil, err
		}
		// The library heeds ctx only while it dials, and leaves the connection open after an error.
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		limited := limitedConn{conn, io.LimitReader(conn, maxRead)}
		if s.ImplicitTLS {
			return tls.Client(limited, secure), nil
		}
		return limited, nil
	}
	options := []mail.Option{
		mail.WithDialContextFunc(dial), mail.WithTimeout(s.Timeout), mail.WithTLSConfig(secure), mail.WithTLSPolicy(policy), mail.WithoutSMTPUTF8(),
	}
	if s.Username != "" {
		// The policy has seen to TLS. Servers often offer further methods that their password store cannot do.
		options = append(options, mail.WithUsername(s.Username), mail.WithPassword(s.Password),
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlainNoEnc, mail.SMTPAuthLoginNoEnc))
	}
	client, err := mail.NewClient(s.Host, options...)
	if err != nil {
		return nil, err
	}
	return client.DialToSMTPClientWithContext(ctx)
}

// security returns the settings of TLS, and whether to ask for it with STARTTLS.
func (s Server) security() (*tls.Config, mail.TLSPolicy) {
	secure, policy := cmp.Or(s.TLS.Clone(), new(tls.Config)), mail.TLSMandatory
	secure.ServerName = cmp.Or(secure.ServerName, s.Host)
	if s.IsLoopback() && secure.RootCAs == nil {
		// A local relay has a self-signed certificate or none. To check it would only lose mail.
		secure.InsecureSkipVerify, policy = true, mail.TLSOpportunistic
	}
	if s.ImplicitTLS || s.IsLoopback() && s.TLS == nil {
		policy = mail.NoTLS
	}
	return secure, policy
}

type limitedConn struct {
	net.Conn
	limited io.Reader
}

func (c limitedConn) Read(into []byte) (int, error) { return c.limited.Read(into) }
