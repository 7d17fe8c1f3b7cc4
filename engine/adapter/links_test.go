package adapter

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func TestAnAdapterLinksOnlyItsOwnLibrary(t *testing.T) {
	database := `sqlite|pgx|lib/pq|engine/durable`
	for pkg, unwanted := range map[string]string{
		"promcollector":   `opentelemetry|k8s|centrifug|clockwork`,
		"otelmetrics":     `prometheus|k8s|centrifug|clockwork`,
		"clockworkclock":  `prometheus|opentelemetry|k8s|centrifug`,
		"kubeclock":       `prometheus|opentelemetry|centrifug|clockwork`,
		"centrifugetimer": `opentelemetry|k8s|clockwork`,
	} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "./"+pkg).Output()
		if err != nil || !strings.Contains(string(out), "punctual/engine\n") {
			t.Fatalf("go list %s: %v\n%s", pkg, err, out)
		}
		if found := regexp.MustCompile(`(?m)^.*(`+database+`|`+unwanted+`).*$`).FindAllString(string(out), 3); found != nil {
			t.Errorf("%s links %q", pkg, found)
		}
	}
}
