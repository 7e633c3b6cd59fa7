package logtailreceiver

import (
	"maps"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/jobwatch/jobwatch/internal/model/record"
)

const (
	filePath     = "log.file.path"
	k8sNamespace = "k8s.namespace.name"
	k8sPod       = "k8s.pod.name"
	k8sContainer = "k8s.container.name"
)

// kubernetesPaths are the kubelet's file of a container, and its link to that.
var kubernetesPaths = []*regexp.Regexp{
	regexp.MustCompile(`/pods/(?P<namespace>[^_/]+)_(?P<pod>[^_/]+)_[0-9a-f-]+/(?P<container>[^_/]+)/\d+\.log[^/]*$`),
	regexp.MustCompile(`/containers/(?P<pod>[^_/]+)_(?P<namespace>[^_/]+)_(?P<container>[^_/]+)-[0-9a-f]{64}\.log$`),
}

// resourceOf returns the attributes of a file's records. The configured ones win over the path's.
func resourceOf(path string, configured map[string]string) map[string]string {
	path = strings.ToValidUTF8(path, "\uFFFD")
	attributes := map[string]string{filePath: path}
	for _, form := range kubernetesPaths {
		if parts := form.FindStringSubmatch(filepath.ToSlash(path)); parts != nil {
			attributes[k8sNamespace] = parts[form.SubexpIndex("namespace")]
			attributes[k8sPod] = parts[form.SubexpIndex("pod")]
			attributes[k8sContainer] = parts[form.SubexpIndex("container")]
			// Without a service, the same error in any two containers would be one incident.
			attributes[record.Service] = attributes[k8sContainer]
		}
	}
	maps.Copy(attributes, configured)
	return attributes
}
