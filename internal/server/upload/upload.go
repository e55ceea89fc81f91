// Package upload keeps a visitor's files on disk until their turn comes, so that
// the length of the line does not decide the server's memory.
package upload

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/worldtick/worldtick/core/model"
	"github.com/worldtick/worldtick/internal/server/reply"
	"github.com/worldtick/worldtick/internal/server/slots"
)

// MaxFiles is how many files one request may carry.
const MaxFiles = 64

// Files are one request's. They share a temporary file that has no name, so a crash leaves nothing behind.
type Files struct {
	// MaxBytes covers them all. MaxPixels is for each image; 0 for no limit.
	MaxBytes, MaxPixels int

	disk  *os.File
	size  int64
	parts []part
}

type part struct {
	file    *model.File
	content *io.SectionReader
}

// TooLarge is the refusal of more than maxBytes.
func TooLarge(maxBytes int) error {
	return reply.Refuse(reply.UploadTooLarge, "the upload is larger than max_upload_bytes, which is %d", maxBytes)
}

// Unreadable is the refusal of a body that broke off, unless err is a refusal already.
func Unreadable(err error) error {
	if refusal, ok := errors.AsType[*reply.Refusal](err); ok {
		return refusal
	}
	if errors.Is(err, slots.ErrEvicted) {
		return reply.Refuse(reply.NotReady, "%v", slots.ErrEvicted)
	}
	return reply.Refuse(reply.Malformed, "the request's body could not be read: %.200s", err)
}

// Add stores the content of the start input called input. Load fills in file.Data.
func (f *Files) Add(input string, file *model.File, content io.Reader) error {
	if len(f.parts) == MaxFiles {
		return reply.Refuse(reply.BadInputs, "an offer can carry %d files at most", MaxFiles)
	}
	if f.disk == nil {
		disk, err := os.CreateTemp("", "worldtick-upload-")
		if err != nil {
			return diskError(err)
		}
		f.disk = disk
		if err := os.Remove(disk.Name()); err != nil {
			return diskError(err)
		}
	}
	room := int64(f.MaxBytes) - f.size
	// Without its ReadFrom, the file does not claim the reader's errors as its own.
	size, err := io.Copy(struct{ io.Writer }{f.disk}, io.LimitReader(content, room+1))
	_, isDiskFault := errors.AsType[*fs.PathError](err)
	switch {
	case size > room:
		return TooLarge(f.MaxBytes)
	case isDiskFault:
		return diskError(err)
	case err != nil:
		return Unreadable(err)
	}
	stored := io.NewSectionReader(f.disk, f.size, size)
	f.parts, f.size = append(f.parts, part{file, stored}), f.size+size
	if width, height := imageSize(stored); f.MaxPixels > 0 && float64(width)*float64(height) > float64(f.MaxPixels) {
		return reply.Refuse(reply.ImageTooLarge,
			"the image for %.64q is %dx%d, more than max_image_pixels, which is %d; choose a smaller one", input, width, height, f.MaxPixels)
	}
	return nil
}

func diskError(err error) error {
	return fmt.Errorf("keeping an upload in the temporary folder (TMPDIR): %w", err)
}

// Empty reports whether no file was added.
func (f *Files) Empty() bool { return len(f.parts) == 0 }

// Load reads the files into memory, and closes them.
func (f *Files) Load() error {
	defer f.Close()
	for _, part := range f.parts {
		part.file.Data = make([]byte, part.content.Size())
		if _, err := io.ReadFull(io.NewSectionReader(part.content, 0, part.content.Size()), part.file.Data); err != nil {
			return diskError(err)
		}
	}
	return nil
}

// Close frees the disk. It may be called twice, and beside Load.
func (f *Files) Close() {
	if f.disk != nil {
		_ = f.disk.Close()
	}
}
