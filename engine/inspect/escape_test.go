package inspect_test

import (
	"strings"
	"testing"
	"time"

	"github.com/punctual/punctual/engine"
)

func TestThePageEscapesNames(t *testing.T) {
	e := newEngine(t, engine.Options{})
	e.AfterFunc(time.Hour, inAnOddFile)
	if html := request(e, "GET", "").Body.String(); !strings.Contains(html, "&lt;b&gt;&#34;R&amp;D.go:1") || strings.Contains(html, "<b>") {
		t.Errorf("the file's name is not there as text:\n%s", html)
	}
}

//line /src/<b>"R&D.go:1
func inAnOddFile() {}
