package upload

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"

	"github.com/worldtick/worldtick/core/model"
)

// samples are images of 30 by 20.
func samples() map[string][]byte {
	files := map[string][]byte{
		"gif":  []byte("GIF89a\x1e\x00\x14\x00\x00\x00\x00"),
		"webp": []byte("RIFF\x12\x00\x00\x00WEBPVP8L\x05\x00\x00\x00\x2f\x1d\xc0\x04\x00\x00"),
		"avif": []byte("\x00\x00\x00\x0cftypavif\x00\x00\x00\x14ispe\x00\x00\x00\x00\x00\x00\x00\x1e\x00\x00\x00\x14"),
	}
	for name, encode := range map[string]func(io.Writer, image.Image) error{
		"png": png.Encode, "bmp": bmp.Encode,
		"jpeg": func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) },
		"tiff": func(w io.Writer, m image.Image) error { return tiff.Encode(w, m, nil) },
	} {
		var file bytes.Buffer
		_ = encode(&file, image.NewGray(image.Rect(0, 0, 30, 20)))
		files[name] = file.Bytes()
	}
	return files
}

func TestPixelsAreCountedWhateverTheFileIsCalled(t *testing.T) {
	for format, data := range samples() {
		for limit, isRefused := range map[int]bool{599: true, 600: false, 0: false} {
			files := Files{MaxBytes: 1 << 20, MaxPixels: limit}
			err := files.Add("photo", &model.File{Name: "notes.txt"}, bytes.NewReader(data))
			if files.Close(); (err != nil) != isRefused || isRefused && !strings.Contains(err.Error(), "30x20") {
				t.Errorf("%s with a limit of %d gave %v", format, limit, err)
			}
		}
	}
}

func TestFilesWaitOnDiskWithNoName(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	files, file := Files{MaxBytes: 10}, &model.File{}
	if err := files.Add("a", file, strings.NewReader("content")); err != nil {
		t.Fatal(err)
	}
	if names, _ := os.ReadDir(folder); file.Data != nil || len(names) > 0 {
		t.Errorf("memory has %q, and the folder %v", file.Data, names)
	}
	if err := files.Load(); err != nil || string(file.Data) != "content" {
		t.Errorf("loaded %q, %v", file.Data, err)
	}
}

func FuzzImageSize(f *testing.F) {
	for _, data := range samples() {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if width, height := imageSize(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))); width < 0 || height < 0 {
			t.Errorf("the size is %dx%d", width, height)
		}
	})
}
