package textfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

func TestEveryWayOfSavingGivesTheSameText(t *testing.T) {
	clean := strings.Repeat("size: 832×480 🎮\n\nend\n", 500)
	encodings := map[string]encoding.Encoding{
		"UTF-8":           unicode.UTF8,
		"UTF-8 with mark": unicode.UTF8BOM,
		"UTF-16LE":        unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":        unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	for name, saved := range encodings {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			raw, _ := saved.NewEncoder().Bytes([]byte(strings.ReplaceAll(clean, "\n", ending)))
			if text, err := Decode("f", raw, 1<<20); err != nil || string(text) != clean {
				t.Errorf("%s with %q: Decode gave %.40q, %v", name, ending, text, err)
			}
			if text, err := io.ReadAll(NewReader(iotest.OneByteReader(bytes.NewReader(raw)))); err != nil || string(text) != clean {
				t.Errorf("%s with %q: NewReader gave %.40q, %v", name, ending, text, err)
			}
		}
	}
}

func TestWhatIsNotTextIsRefusedWithItsLine(t *testing.T) {
	for _, raw := range []string{"one\ncaf\xe9\n", "one\ntwo\x00", "\xff\xfea\x00\n\x00\x00\xd8b\x00"} {
		if _, err := Decode("f", []byte(raw), 100); err == nil || !strings.HasPrefix(err.Error(), "f:2: ") {
			t.Errorf("%q gave %v", raw, err)
		}
	}
}

func TestOtherWideEncodingsAreRefused(t *testing.T) {
	for _, raw := range []string{"a\x00:\x00", "\x00a\x00:", "\xff\xfe\x00\x00a\x00\x00\x00", "\x00\x00\xfe\xff\x00\x00\x00a"} {
		if _, err := Decode("f", []byte(raw), 100); err == nil || !strings.Contains(err.Error(), "save the file as UTF-8") {
			t.Errorf("%q gave %v", raw, err)
		}
	}
}

func TestReadStopsAtTheLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(path, bytes.Repeat([]byte("a"), 1025), 0o600); err != nil {
		t.Fatal(err)
	}
	if text, err := Read(path, 1025); err != nil || len(text) != 1025 {
		t.Errorf("at the limit: %d bytes, %v", len(text), err)
	}
	if _, err := Read(path, 1024); err == nil || !strings.Contains(err.Error(), "limit of 1 KiB") {
		t.Errorf("past the limit: %v", err)
	}
}

func TestReaderPassesErrorsOn(t *testing.T) {
	broken := errors.New("broken")
	if _, err := io.ReadAll(NewReader(iotest.ErrReader(broken))); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"", "a\r\nb", "\xef\xbb\xbfa", "\xff\xfea\x00", "\x00\x00\xfe\xff\x00\x00\x00a"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		if text, err := Decode("f", raw, 1<<20); err == nil && (!utf8.Valid(text) || bytes.ContainsAny(text, "\r\x00")) {
			t.Errorf("%q gave %q", raw, text)
		}
	})
}
