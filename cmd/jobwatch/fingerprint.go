package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/jobwatch/jobwatch/internal/text/fingerprint"
)

func newFingerprintCommand() *cobra.Command {
	var whole bool
	command := &cobra.Command{
		Use:   "fingerprint",
		Short: "Show how error messages are grouped",
		Long: `For each line of standard input, print its fingerprint, a tab and its normalised text.
Lines with the same fingerprint count as the same fault. The text is not redacted.`,
		Example: `  jobwatch fingerprint < errors.log | sort | uniq -c | sort -rn
  jobwatch fingerprint --whole < trace.txt`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			// Windows tools save text with a byte-order mark, some as UTF-16.
			in := transform.NewReader(command.InOrStdin(), unicode.BOMOverride(transform.Nop))
			if whole {
				return fingerprintWhole(command.OutOrStdout(), in)
			}
			return fingerprintLines(command.OutOrStdout(), in)
		},
	}
	command.Flags().BoolVar(&whole, "whole", false, "read all input as one record, such as a stack trace")
	return command
}

func fingerprintWhole(out io.Writer, in io.Reader) error {
	var record strings.Builder
	_, err := io.Copy(&record, io.LimitReader(in, fingerprint.MaxInput))
	if err == nil {
		_, err = io.Copy(io.Discard, in) // spares the writer a broken pipe
	}
	if err != nil {
		return fmt.Errorf("read standard input: %w", err)
	}
	return printFingerprint(out, record.String())
}

func fingerprintLines(out io.Writer, in io.Reader) error {
	reader, writer := bufio.NewReaderSize(in, fingerprint.MaxInput), bufio.NewWriter(out)
	for {
		start, err := reader.ReadSlice('\n')
		line := string(start)
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = reader.ReadSlice('\n')
		}
		if line != "" {
			if err := printFingerprint(writer, line); err != nil {
				return err
			}
		}
		// Flushing whenever the input runs dry keeps up with `tail -f`.
		if reader.Buffered() == 0 {
			if err := writer.Flush(); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read standard input: %w", err)
		}
	}
}

func printFingerprint(out io.Writer, record string) error {
	text := fingerprint.Append(nil, record, "")
	_, err := fmt.Fprintf(out, "%s\t%s\n", fingerprint.Format(fingerprint.Sum(text)), text)
	return err
}
