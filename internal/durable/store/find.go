package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

var errNoStorage = errors.New(`no storage extension is running, so a restart would lose alerts; add these lines:

extensions:
  file_storage: {directory: /var/lib/jobwatch, create_directory: true, fsync: true}
service:
  extensions: [file_storage]`)

// findExtension returns the storage extension that id names or, with a nil id, the only one.
func findExtension(host component.Host, id *component.ID) (storage.Extension, error) {
	var names []string
	var found storage.Extension
	for candidateID, candidate := range host.GetExtensions() {
		extension, ok := candidate.(storage.Extension)
		if !ok {
			continue
		}
		names = append(names, candidateID.String())
		if id == nil || *id == candidateID {
			found = extension
		}
	}
	slices.Sort(names)

	switch {
	case len(names) == 0:
		return nil, errNoStorage
	case found == nil:
		return nil, fmt.Errorf("storage: %q is not a running storage extension; service::extensions has %s",
			id, strings.Join(names, ", "))
	case id == nil && len(names) > 1:
		return nil, fmt.Errorf("several storage extensions are running (%s); choose one by adding this line to the component:\n\n  storage: %s",
			strings.Join(names, ", "), names[0])
	}
	return found, nil
}
