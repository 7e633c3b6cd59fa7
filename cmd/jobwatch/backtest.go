package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/jobwatch/jobwatch/cmd/jobwatch/internal/backtest"
	"github.com/jobwatch/jobwatch/internal/model/record"
	"github.com/jobwatch/jobwatch/internal/text/schedule"
)

type backtestFlags struct {
	choice          backtest.Choice
	timezone, level string
	attributes      map[string]string
	json            bool
}

func newBacktestCommand() *cobra.Command {
	var f backtestFlags
	command := &cobra.Command{
		Use:   "backtest --config FILE [LOG...]",
		Short: "Show the alerts that a configuration's rules would have raised on saved logs",
		Long: `Run the rules of a collector's incident processor over saved logs, merged by time, and print
each alert with the number of records that it stood for, and its destinations. Nothing is sent or stored.

A log is a program's own, as log_tail reads it, JSON rows as log_poll reads them, or OTLP JSON,
as it is or in gzip.
With no LOG, or with -, standard input is read.`,
		Example: `  jobwatch backtest --config jobwatch.yaml errors.json
  jobwatch backtest --config jobwatch.yaml --json logs/*.log.gz | jq .totals`,
		RunE: f.run,
	}
	flags := command.Flags()
	flags.StringVar(&f.choice.File, "config", "", "the collector's configuration `file`")
	flags.StringVar(&f.choice.Processor, "processor", "", "the `id` of the incident processor, if there are several")
	flags.StringVar(&f.choice.Receiver, "receiver", "", "the `id` of the log_poll or log_tail whose settings apply, if there are several")
	flags.StringVar(&f.timezone, "timezone", "", "the `zone` of times that state none (default the receiver's, or UTC)")
	flags.StringVar(&f.level, "level", "", "the `level` of plain text that shows none, such as error")
	flags.StringToStringVar(&f.attributes, "attribute", nil, "a `name=value` for the records that lack it, such as game.name=arena-eu")
	flags.BoolVar(&f.json, "json", false, "print one JSON object, with alerts and totals")
	cobra.CheckErr(command.MarkFlagRequired("config"))
	return command
}

// warningsOf returns a logger of bare warnings, on the command's standard error.
func warningsOf(command *cobra.Command) *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "message"})
	return zap.New(zapcore.NewCore(encoder, zapcore.AddSync(command.ErrOrStderr()), zap.WarnLevel))
}

func (f *backtestFlags) load(command *cobra.Command) (backtest.Config, error) {
	config, err := backtest.Load(command.Context(), f.choice, warningsOf(command))
	if err != nil {
		return config, err
	}
	config.Attributes, config.Mapping.Timezone = f.attributes, cmp.Or(f.timezone, config.Mapping.Timezone)
	config.Tail.Timezone = cmp.Or(f.timezone, config.Tail.Timezone)
	config.Level = record.ParseSeverity(f.level)
	if f.level != "" && config.Level == plog.SeverityNumberUnspecified {
		return config, fmt.Errorf("--level is %q, and must be a level such as info, warn or error", f.level)
	}
	_, err = schedule.Zone(config.Mapping.Timezone)
	return config, err
}

func (f *backtestFlags) run(command *cobra.Command, names []string) (err error) {
	config, err := f.load(command)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		if isTerminal(command.InOrStdin()) {
			return errors.New("name at least one log, or pipe one in")
		}
		names = []string{"-"}
	}
	test, progress := backtest.New(config), newProgress(command.ErrOrStderr())
	defer func() {
		progress.erase()
		err = errors.Join(err, test.Close())
	}()
	for _, name := range names {
		if err := readLog(test, name, command.InOrStdin(), progress); err != nil {
			return err
		}
	}

	out := bufio.NewWriter(command.OutOrStdout())
	var report backtestReport = &textReport{out: out}
	if f.json {
		report = &jsonReport{out: out}
	}
	onTerminal := isTerminal(command.OutOrStdout())
	progress.begin("replaying", test.Size())
	totals, err := test.Replay(command.Context(), func(a backtest.Alert) error {
		if err := report.alert(a); err != nil || !onTerminal {
			return err
		}
		progress.erase()
		return out.Flush()
	}, progress.advance)
	if err != nil {
		return err
	}
	progress.erase()
	return cmp.Or(report.end(totals), out.Flush())
}

func readLog(test *backtest.Backtest, name string, stdin io.Reader, progress *progress) error {
	in, size := backtest.Input{Name: "standard input", Modified: time.Now(), Reader: stdin}, int64(0)
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		in, size = backtest.Input{Name: name, Modified: info.ModTime(), Reader: file}, info.Size()
	}
	progress.begin("reading "+in.Name, size)
	in.Reader = io.TeeReader(in.Reader, progress)
	return test.Read(in)
}
