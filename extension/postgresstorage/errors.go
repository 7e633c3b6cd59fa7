package postgresstorage

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

var (
	errNotOwner = errors.New("this instance does not hold the lease")
	errClosed   = errors.New("the storage client is closed")
)

// permanentError is an error that waiting will not cure.
type permanentError struct{ error }

// permanentClasses are the SQLSTATE classes for a wrong login, database, schema and privilege.
var permanentClasses = []string{"28", "3D", "3F", "42"}

const diskFull = "53100"

// loginRefusals replaces the server's messages, which quote the user and the database.
var loginRefusals = map[string]string{
	"28000": "the user does not exist, or pg_hba.conf does not admit it",
	"28P01": "the user or the password is wrong",
	"3D000": "the database does not exist",
	"42501": "the user may not connect to the database",
	"53300": "too many connections",
	"57P03": "the server is starting or stopping",
}

// explain gives the cause of a pgx error and nothing of the DSN. Even the host and the database are
// left out, since a password with a stray @ or / ends up in them.
func explain(err error) error {
	if err == nil {
		return nil
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return explainRefusal(refusal, connecting)
	}
	if cause := networkCause(err); cause != nil {
		return fmt.Errorf("reach PostgreSQL: %w", cause)
	}
	if connecting {
		return errors.New("connect to PostgreSQL: no server met the dsn's sslmode and target_session_attrs")
	}
	return err
}

func explainRefusal(refusal *pgconn.PgError, connecting bool) error {
	message := refusal.Message
	if connecting {
		message = cmp.Or(loginRefusals[refusal.Code], "the connection is refused, and the server's log says why")
	}
	err := fmt.Errorf("PostgreSQL answered: %s (SQLSTATE %s)", message, refusal.Code)
	switch {
	case refusal.Code == diskFull:
		return fmt.Errorf("%w: %w", storage.ErrStorageFull, err)
	case slices.ContainsFunc(permanentClasses, func(class string) bool { return strings.HasPrefix(refusal.Code, class) }):
		return permanentError{err}
	}
	return err
}

func networkCause(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the host name does not resolve")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the server's certificate is not trusted, or is for another name")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	for _, cause := range []error{context.Canceled, context.DeadlineExceeded, io.ErrUnexpectedEOF, io.EOF} {
		if errors.Is(err, cause) {
			return cause
		}
	}
	if _, ok := errors.AsType[*net.OpError](err); ok {
		return errors.New("the connection failed")
	}
	return nil
}
