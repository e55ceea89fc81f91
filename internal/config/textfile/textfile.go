// Package textfile reads text as people save it: UTF-8, UTF-16 or UTF-32, with
// or without a byte-order mark, and with any line ending. What comes out is
// UTF-8 with "\n".
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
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
	source, wide := detect(bytes.NewReader(raw))
	text, err := io.ReadAll(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	for offset := 0; offset < len(text); {
		char, size := utf8.DecodeRune(text[offset:])
		// The wide decoders put U+FFFD in place of what they cannot read.
		if char == 0 || char == utf8.RuneError && (size == 1 || wide) {
			line := 1 + bytes.Count(text[:offset], []byte("\n"))
			return nil, fmt.Errorf("%s:%d: this is not UTF-8 or UTF-16 text; save the file as UTF-8", name, line)
		}
		offset += size
	}
	return text, nil
}

// NewReader converts a stream of any length as it is read. It passes bytes that
// are not valid UTF-8 through, since a stream may be cut off inside a character.
func NewReader(source io.Reader) io.Reader {
	text, _ := detect(source)
	return text
}

func detect(source io.Reader) (text io.Reader, wide bool) {
	buffered := bufio.NewReader(source)
	head, err := buffered.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return failedReader{err}, false
	}
	if found := wideEncoding(head); found != nil {
		return transform.NewReader(buffered, transform.Chain(found.NewDecoder(), &lineEndings{})), true
	}
	if mark := []byte("\ufeff"); bytes.HasPrefix(head, mark) {
		_, _ = buffered.Discard(len(mark))
	}
	return transform.NewReader(buffered, &lineEndings{}), false
}

// wideEncoding goes by the byte-order mark, or else by the zeros around a first
// character in ASCII.
func wideEncoding(head []byte) encoding.Encoding {
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	switch {
	case len(head) < 2:
		return nil
	case starts("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM)
	case starts("\xff\xfe"), head[0] != 0 && head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case starts("\xfe\xff"), head[0] == 0 && head[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

type failedReader struct{ err error }

func (r failedReader) Read([]byte) (int, error) { return 0, r.err }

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
