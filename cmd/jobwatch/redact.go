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

	"github.com/jobwatch/jobwatch/internal/text/redact"
)

// maxRedacted is how much is redacted at once. A secret can span lines, so input is not read by the line.
const maxRedacted = 16 << 20

func newRedactCommand() *cobra.Command {
	var config redact.Config
	command := &cobra.Command{
		Use:   "redact",
		Short: "Show what redaction leaves of a text",
		Long: `Copy standard input to standard output without the secrets and player identifiers that a collector
would remove. Nothing is cut. Output begins when the input ends, or after each 16 MiB.

The flags are the keys of a collector's redaction section, and each can be repeated. A collector
also removes the values of a record's private attributes and its own secrets, which this cannot know.`,
		Example: `  jobwatch redact < job.log | diff job.log -
  jobwatch redact --attribute guild.tag --keep 'ORDER-\d+' < job.log`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := config.Validate(); err != nil {
				return err
			}
			// Windows tools save text with a byte-order mark, some as UTF-16.
			in := transform.NewReader(command.InOrStdin(), unicode.BOMOverride(transform.Nop))
			return copyRedacted(command.OutOrStdout(), bufio.NewReader(in), redact.New(config), maxRedacted)
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&config.Patterns, "pattern", nil, "a regular expression whose matches go")
	flags.StringArrayVar(&config.Attributes, "attribute", nil, "a name whose values go")
	flags.StringArrayVar(&config.Keep, "keep", nil, "a regular expression whose matches stay, unless they are credentials")
	return command
}

func copyRedacted(out io.Writer, in *bufio.Reader, redactor redact.Redactor, size int) error {
	for {
		text, readErr := readEntries(in, size)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return fmt.Errorf("read standard input: %w", readErr)
		}
		if _, err := io.WriteString(out, redactor.All(text)); err != nil || readErr != nil {
			return err
		}
	}
}

// readEntries reads at least size bytes of whole lines. Up to twice that, it reads on while the last
// line may have more to it: a key's base64, or an object's indented fields.
func readEntries(in *bufio.Reader, size int) (string, error) {
	var text strings.Builder
	for {
		line, err := in.ReadString('\n')
		text.WriteString(line)
		words := strings.TrimSpace(line)
		goesOn := !strings.Contains(words, " ") || !strings.HasPrefix(line, words) || strings.ContainsAny(words[len(words)-1:], `{[(,:|-\`)
		if err != nil || text.Len() >= size && !goesOn || text.Len() >= 2*size {
			return text.String(), err
		}
	}
}
