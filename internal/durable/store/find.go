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
	var running []component.ID
	for candidateID, candidate := range host.GetExtensions() {
		if _, ok := candidate.(storage.Extension); ok {
			running = append(running, candidateID)
		}
	}
	var wanted string
	if id != nil {
		wanted = id.String()
	}
	chosen, err := Choose(running, wanted)
	if err != nil {
		return nil, err
	}
	return host.GetExtensions()[chosen].(storage.Extension), nil
}

// Choose returns, of the running storage extensions, the wanted one or, if none is, the only one.
func Choose(running []component.ID, wanted string) (component.ID, error) {
	var names []string
	for _, id := range running {
		if id.String() == wanted || wanted == "" && len(running) == 1 {
			return id, nil
		}
		names = append(names, id.String())
	}
	slices.Sort(names)

	switch {
	case len(names) == 0:
		return component.ID{}, errNoStorage
	case wanted != "":
		return component.ID{}, fmt.Errorf("storage: %q is not a running storage extension; service::extensions has %s",
			wanted, strings.Join(names, ", "))
	}
	return component.ID{}, fmt.Errorf("several storage extensions are running (%s); choose one by adding this line to the component:\n\n  storage: %s",
		strings.Join(names, ", "), names[0])
}
