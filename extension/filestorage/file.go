package filestorage

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"go.opentelemetry.io/collector/component"

	"github.com/jobwatch/jobwatch/extension/filestorage/internal/wal"
)

var unsafeCharacter = regexp.MustCompile(`[^a-zA-Z0-9._-]`)

// findFile follows the naming that contrib's README documents.
func findFile(directory string, kind component.Kind, id component.ID, name string) string {
	parts := []string{strings.ToLower(kind.String()), id.Type().String(), id.Name()}
	if name != "" {
		parts = append(parts, name)
	}
	base := unsafeCharacter.ReplaceAllStringFunc(strings.Join(parts, "_"), func(character string) string {
		return fmt.Sprintf("~%04X", []rune(character)[0])
	})
	_, err := os.Stat(filepath.Join(directory, base))
	if errors.Is(err, syscall.ENAMETOOLONG) {
		sum := sha256.Sum256([]byte(base))
		base = hex.EncodeToString(sum[:])
	}
	return filepath.Join(directory, base)
}

// inUse reports whether a client, of this process or another, has the file open.
func inUse(path string) bool {
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: wal.NoWait})
	if err == nil {
		_ = db.Close() // Nothing was written.
	}
	return errors.Is(err, bolterrors.ErrTimeout)
}
