// Command demo runs the real collector between a sample game API and a webhook, prints what happens,
// and fails unless that is what jobwatch promises.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const storyLimit = time.Minute

func main() {
	binary := flag.String("collector", "bin/otelcol-jobwatch", "the collector to run")
	config := flag.String("config", "examples/demo.yaml", "its configuration")
	stay := flag.Bool("stay", false, "keep running after the story, until interrupted")
	flag.Parse()
	if err := run(*binary, *config, *stay); err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		os.Exit(1)
	}
}

func run(binary, config string, stay bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	s, err := newStage(binary, config)
	if err != nil {
		return err
	}
	defer s.close()

	storyCtx, cancel := context.WithTimeout(ctx, storyLimit)
	defer cancel()
	if err := runStory(storyCtx, s); err != nil {
		return fmt.Errorf("%w\n\nThe collector's log:\n%s", err, s.collectorLog())
	}
	if !stay {
		fmt.Println("\nEverything happened as promised. `make demo STAY=1` leaves it running to explore.")
		return nil
	}
	fmt.Printf("\nEverything happened as promised. The console is at %s; Ctrl-C ends the demo.\n", s.consoleURL())
	<-ctx.Done()
	return nil
}
