//go:build linux

package fleet

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

const getKubernetes = "run .ci/install/kubernetes.sh, which takes it from conda-forge"

// startAPIServer returns a kubeconfig for a real API server on loopback. With no controllers or nodes, nothing runs on it.
func startAPIServer(t *testing.T) (kubeconfig string) {
	etcd, server := testbed.Program(t, "etcd", getKubernetes), testbed.Program(t, "kube-apiserver", getKubernetes)
	kubectl := testbed.Program(t, "kubectl", getKubernetes)
	dir, store, address, token := t.TempDir(), "http://"+testbed.FreeAddress(t), testbed.FreeAddress(t), rand.Text()
	write := func(name string, content []byte) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	testbed.StartProcess(t, exec.Command(etcd, "--data-dir", filepath.Join(dir, "etcd"),
		"--listen-client-urls", store, "--advertise-client-urls", store, "--listen-peer-urls", "http://"+testbed.FreeAddress(t)))

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	keyFile := write("key.pem", pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	process := testbed.StartProcess(t, exec.Command(server, "--etcd-servers", store, "--cert-dir", dir,
		"--bind-address", host, "--advertise-address", host, "--secure-port", port, "--endpoint-reconciler-type", "none",
		"--service-cluster-ip-range", "10.0.0.0/24", "--token-auth-file", write("tokens.csv", []byte(token+",admin,1,system:masters\n")),
		"--service-account-issuer", "https://kubernetes.example.invalid", "--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile))

	kubeconfig = write("kubeconfig", fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: test,
  clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: apiserver.crt}}],
  users: [{name: test, user: {token: %s}}], contexts: [{name: test, context: {cluster: test, user: test}}]}`, address, token))
	testbed.Eventually(t, "the API server is ready", func() bool {
		require.False(t, process.Exited())
		return exec.Command(kubectl, "--kubeconfig", kubeconfig, "get", "--raw", "/readyz").Run() == nil
	})
	return kubeconfig
}

func TestTheManualsCommandsApplyTheManifestsToARealAPIServer(t *testing.T) {
	t.Parallel()
	kubeconfig, dir := startAPIServer(t), t.TempDir()
	for _, name := range []string{"examples", "deploy"} {
		require.NoError(t, os.Symlink(testbed.Path(name), filepath.Join(dir, name)))
	}
	for _, name := range []string{"ca.pem", "gateway.pem", "gateway-key.pem", "jobwatch.env"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("dsn=a\nwebhook=b\nfleet-token=c\nplayer-key=d\nping-key=e\n"), 0o600))
	}
	shell := func(script string) string {
		command := exec.Command("sh", "-ec", script)
		command.Dir, command.Env = dir, append(os.Environ(), "KUBECONFIG="+kubeconfig, "HOME="+dir)
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}

	// The server refuses an unknown field, and warns of a deprecated or doubtful one.
	commands := regexp.MustCompile(`(?m)^kubectl (create|-n jobwatch create|apply) .*$`).FindAllString(testbed.Read(t, "docs/install.md"), -1)
	assert.NotContains(t, shell(strings.Join(commands, "\n")), "Warning")
	assert.ElementsMatch(t, []string{"daemonset.apps/jobwatch-agent", "deployment.apps/jobwatch-gateway", "service/jobwatch-agent", "service/jobwatch-gateway"},
		strings.Fields(shell("kubectl -n jobwatch get daemonset,deployment,service -o name")))

	// Only pods are checked for a class that does not exist, and there is no controller to make any.
	classes := strings.Fields(shell(`kubectl -n jobwatch get daemonset,deployment -o jsonpath='{..priorityClassName}'`))
	require.Len(t, classes, 2)
	shell("kubectl get priorityclass " + strings.Join(classes, " "))

	keys := shell(`kubectl -n jobwatch get daemonset,deployment -o jsonpath='{..secretKeyRef.key}'`)
	require.NotEmpty(t, keys)
	secret := shell(`kubectl -n jobwatch get secret jobwatch -o jsonpath='{.data}'`)
	for key := range strings.FieldsSeq(keys) {
		assert.Contains(t, secret, `"`+key+`"`)
	}
}
