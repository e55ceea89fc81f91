// Package textfile reads text as people save it: UTF-8, or UTF-16 with a
// byte-order mark, and with any line ending. What comes out is UTF-8 with "\n".
package textfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the text of a file of at most limit bytes. Its errors name the file.
func Read(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	return Decode(path, raw, limit)
}

// Decode is Read for bytes that came from somewhere else, which name describes.
func Decode(name string, raw []byte, limit int) ([]byte, error) {
	if len(raw) > limit {
		return nil, fmt.Errorf("%s: the file is larger than the limit of %s", name, byteCount(limit))
	}
	text, err := io.ReadAll(NewReader(bytes.NewReader(raw)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	isUTF8 := utf8.Valid(raw)
	for offset := 0; offset < len(text); {
		char, size := utf8.DecodeRune(text[offset:])
		// The UTF-16 decoder puts U+FFFD in place of what it cannot read.
		if char == 0 || char == utf8.RuneError && !isUTF8 {
			line := 1 + bytes.Count(text[:offset], []byte("\n"))
			return nil, fmt.Errorf("%s:%d: this is not UTF-8 text, nor UTF-16 with a byte-order mark; save the file as UTF-8", name, line)
		}
		offset += size
	}
	return text, nil
}

// NewReader converts a stream of any length as it is read. It passes bytes that
// are not valid UTF-8 through, since a stream may be cut off inside a character.
func NewReader(source io.Reader) io.Reader {
	return transform.NewReader(source, transform.Chain(unicode.BOMOverride(transform.Nop), &lineEndings{}))
}

// lineEndings turns "\r\n" and a lone "\r" into "\n".
type lineEndings struct{ afterReturn bool }

func (l *lineEndings) Reset() { l.afterReturn = false }

func (l *lineEndings) Transform(out, in []byte, _ bool) (written, read int, err error) {
	for ; read < len(in); read++ {
		if written == len(out) {
			return written, read, transform.ErrShortDst
		}
		char := in[read]
		secondHalf := l.afterReturn && char == '\n'
		if l.afterReturn = char == '\r'; l.afterReturn {
			char = '\n'
		}
		if !secondHalf {
			out[written] = char
			written++
		}
	}
	return written, read, nil
}

func byteCount(n int) string {
	switch {
	case n%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", n>>20)
	case n%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}
