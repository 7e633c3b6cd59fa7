// Package testbed runs the real binaries, and the servers around them, for end-to-end tests and
// benchmarks. Everything that it starts listens on loopback and ends with the test.
package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// The programs that [Binary] builds most often.
const (
	CollectorPackage = "cmd/otelcol-jobwatch"
	CLIPackage       = "cmd/jobwatch"
	// StockPackage is the benchmarks' peer: a collector of stock components and settings.
	StockPackage = "internal/testutil/testbed/stock"
)

// root is found before a test can change its directory. Source paths are of no use under -trimpath.
var root = func() string {
	dir, _ := os.Getwd()
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}()

// Path returns the absolute path of a file of the repository.
func Path(name string) string { return filepath.Join(root, filepath.FromSlash(name)) }

// Read returns a file of the repository, such as an example configuration.
func Read(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(Path(name))
	require.NoError(t, err)
	return string(data)
}

// SkipIfShort skips a slow test under -short. [Binary] and [Program] call it, so a test that runs
// another process need not.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("too slow for -short")
	}
}

var (
	building  sync.Mutex // Parallel tests would each compile the same packages.
	built     = map[string]string{}
	installed = map[string]string{}
)

// Binary builds a main package of the repository, with the race detector if the test has it.
// A benchmark is given an installed copy.
func Binary(t testing.TB, pkg string) string {
	t.Helper()
	SkipIfShort(t)
	building.Lock()
	defer building.Unlock()
	if built[pkg] == "" {
		built[pkg] = build(t, pkg)
	}
	if _, measured := t.(*testing.B); !measured {
		return built[pkg]
	}
	if installed[pkg] == "" {
		installed[pkg] = install(t, built[pkg])
	}
	return installed[pkg]
}

func build(t testing.TB, pkg string) string {
	t.Helper()
	dir, args := Path("bin/test"), []string{"build", "-ldflags=-w"} // Without DWARF it links in half the time.
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		dir, args = Path("bin/race"), append(args, "-race")
	}
	require.NoError(t, os.MkdirAll(dir, 0o755))
	// Test packages share the output, so it is linked once. Linking beside it makes its
	// replacement a rename, which is safe while another package runs it.
	binary := filepath.Join(dir, filepath.Base(pkg))
	cmd := exec.Command("go", append(args, "-o", binary, "./"+pkg)...)
	cmd.Dir, cmd.Env = Path("."), append(os.Environ(), "GOTMPDIR="+dir)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "build %s: %s", pkg, output)
	return binary
}

// install copies a binary as a user would. The linker leaves its output in the page cache in huge
// pieces, each of which is mapped whole, and so adds tens of MiB to the resident size.
func install(t testing.TB, binary string) string {
	t.Helper()
	dir := filepath.Join(filepath.Dir(binary), "installed")
	require.NoError(t, os.MkdirAll(dir, 0o755))
	copied := filepath.Join(dir, filepath.Base(binary))
	// The rename is safe while another package runs the former copy.
	unfinished := copied + "." + strconv.Itoa(os.Getpid())
	output, err := exec.Command("install", binary, unfinished).CombinedOutput()
	require.NoError(t, err, "install %s: %s", binary, output)
	require.NoError(t, os.Rename(unfinished, copied))
	return copied
}

// Program returns the path of an outside program, or skips the test and says how to get it.
func Program(t testing.TB, name, howToGetIt string) string {
	t.Helper()
	SkipIfShort(t)
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("%s is not on PATH: %s", name, howToGetIt)
	}
	return path
}
