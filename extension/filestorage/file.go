package filestorage

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"go.opentelemetry.io/collector/component"
)

// metaSize covers the transaction number and checksum with which bbolt begins its first two pages.
const metaSize = 80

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

// fileState says which file a path leads to, and which transaction it holds.
type fileState struct {
	info   os.FileInfo
	header []byte // nil if unknown
}

func readState(path string) (fileState, error) {
	// It is read twice for each batch. Told not to block, Go does not switch the file's mode to and fro.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return fileState{}, err
	}
	defer file.Close()
	pages := make([]byte, os.Getpagesize()+metaSize)
	_, err = file.ReadAt(pages, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return fileState{}, err
	}
	header := slices.Concat(pages[:metaSize], pages[os.Getpagesize():])
	info, err := file.Stat()
	return fileState{info, header}, err
}

// inUse reports whether a client, of this process or another, has the file open.
func inUse(path string) bool {
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: time.Millisecond})
	if err == nil {
		_ = db.Close() // Nothing was written.
	}
	return errors.Is(err, bolterrors.ErrTimeout)
}
