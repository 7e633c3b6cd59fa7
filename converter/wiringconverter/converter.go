// Package wiringconverter refuses wiring with which the collector could not start. A component is
// validated by its own keys alone, while a converter sees the whole configuration, also in `validate`.
// It converts nothing.
package wiringconverter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"

	"github.com/jobwatch/jobwatch/internal/console/wiring"
	"github.com/jobwatch/jobwatch/internal/durable/store"
	"github.com/jobwatch/jobwatch/internal/engine/routing"
	"github.com/jobwatch/jobwatch/internal/plumbing/check"
)

var (
	// needStorage has the types that keep state, besides those that hold alerts.
	needStorage = []string{"alert_console", "log_poll", "log_tail"}
	// notStorage has the distribution's other extensions. One of an unknown type may be storage.
	notStorage = []string{"alert_console", "basicauth", "bearertokenauth", "health_check"}
)

// NewFactory returns the converter's factory.
func NewFactory() confmap.ConverterFactory {
	return confmap.NewConverterFactory(func(settings confmap.ConverterSettings) confmap.Converter { return converter{settings.Logger} })
}

type converter struct{ logger *zap.Logger }

func (v converter) Convert(_ context.Context, conf *confmap.Conf) error {
	w, err := wiring.Read(conf)
	if err != nil {
		return nil // The collector says better what is malformed.
	}
	var errs []error
	var storageErr error // One is enough, since its mend is usually the same for all.
	for _, c := range w.Components() {
		if storageErr == nil {
			storageErr = check.Key(c.ID.String(), checkStorage(w, c))
		}
		errs = append(errs, checkAuthenticator(w, c), checkOnePipeline(w, c))
	}
	silences, _ := routing.Silences(w) // The console says what else is wrong with them.
	if !w.HasConsole() {               // A console logs these, and shows them too.
		for _, warning := range routing.Warnings(w, silences, os.ReadFile) {
			v.logger.Warn(warning.Problem, zap.String("mend", warning.Mend))
		}
	}
	return errors.Join(append(errs, storageErr, routing.CheckDefaults(w), routing.CheckSilences(w, silences))...)
}

func checkStorage(w wiring.Wiring, c wiring.Component) error {
	if !c.HoldsAlerts() && !slices.ContainsFunc(needStorage, c.Is) {
		return nil
	}
	var running []component.ID
	for _, extension := range w.Extensions {
		if strings.HasSuffix(extension.ID.Type().String(), "_storage") {
			running = append(running, extension.ID)
		} else if !slices.ContainsFunc(notStorage, extension.Is) {
			return nil
		}
	}
	_, err := store.Choose(running, c.Storage())
	return err
}

func checkAuthenticator(w wiring.Wiring, c wiring.Component) error {
	name, _ := c.Config.Get("auth::authenticator").(string)
	if name == "" || w.Has(name) {
		return nil
	}
	return fmt.Errorf("%s: auth::authenticator is %q, which service::extensions lacks; add it there", c.ID, name)
}

func checkOnePipeline(w wiring.Wiring, c wiring.Component) error {
	var names []string
	for _, p := range w.Pipelines {
		if c.Is(wiring.Incident) && slices.ContainsFunc(p.Processors, func(other wiring.Component) bool { return other.ID == c.ID }) {
			names = append(names, p.Name)
		}
	}
	if len(names) < 2 {
		return nil
	}
	return fmt.Errorf("%s is in two pipelines (%s), which cannot share its store; list all the receivers in one, or name the second %s/2",
		c.ID, strings.Join(names, ", "), c.ID.Type())
}
