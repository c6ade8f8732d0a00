package store

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLabelsStayTextAndNumbersStayNumbers(t *testing.T) {
	for label, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "@home": "'@home", "-cmd": "'-cmd", "-inf": "'-inf", "\tx": "'\tx", "-1.5": "-1.5", "a=b": "a=b", "": "",
	} {
		if got := Text(label); got != want {
			t.Errorf("Text(%q) = %q, want %q", label, got, want)
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "summary.json")
	if err := os.WriteFile(path, []byte(`{"format": 2}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := ReadJSON(path, 1, new(struct{})); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Fatal(err)
	}
}
