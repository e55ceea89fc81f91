package upload

import (
	"bytes"
	"encoding/binary"
	"image"
	"io"

	// These register the formats whose headers imageSize reads.
	_ "image/gif"
	_ "image/jpeg"
	_ "image/png"

	_ "golang.org/x/image/bmp"
	_ "golang.org/x/image/webp"
)

// headBytes is how far into a HEIF file its sizes are looked for.
const headBytes = 64 << 10

// imageSize reads an image's size from its header, whatever its name and type
// claim. It is 0 by 0 for anything else. No pixel is decoded.
func imageSize(content *io.SectionReader) (width, height int) {
	if config, _, err := image.DecodeConfig(io.NewSectionReader(content, 0, content.Size())); err == nil {
		return config.Width, config.Height
	}
	head := make([]byte, min(headBytes, content.Size()))
	if _, err := content.ReadAt(head, 0); err != nil || len(head) < 8 {
		return 0, 0
	}
	switch {
	case string(head[4:8]) == "ftyp":
		return heifSize(head)
	case string(head[:4]) == "II*\x00":
		return tiffSize(content, binary.LittleEndian)
	case string(head[:4]) == "MM\x00*":
		return tiffSize(content, binary.BigEndian)
	}
	return 0, 0
}

// heifSize returns the largest size that an AVIF or HEIC file declares. The others are its tiles and thumbnails.
func heifSize(head []byte) (width, height int) {
	const sizeBox = "\x00\x00\x00\x14ispe\x00\x00\x00\x00"
	for _, box := range bytes.Split(head, []byte(sizeBox))[1:] {
		if len(box) < 8 {
			continue
		}
		w, h := int(binary.BigEndian.Uint32(box)), int(binary.BigEndian.Uint32(box[4:]))
		if float64(w)*float64(h) > float64(width)*float64(height) {
			width, height = w, h
		}
	}
	return width, height
}

// tiffSize reads the first directory. x/image/tiff gives no size for the many
// kinds that it cannot decode, and buffers the file up to any offset that it names.
func tiffSize(content *io.SectionReader, order binary.ByteOrder) (width, height int) {
	const widthTag, heightTag, shortType = 256, 257, 3
	var offset uint32
	var count uint16
	if binary.Read(io.NewSectionReader(content, 4, 4), order, &offset) != nil {
		return 0, 0
	}
	directory := io.NewSectionReader(content, int64(offset), content.Size())
	if binary.Read(directory, order, &count) != nil {
		return 0, 0
	}
	entries := make([]byte, 12*int(count))
	n, _ := io.ReadFull(directory, entries)
	for entry := entries[:n]; len(entry) >= 12; entry = entry[12:] {
		value := int(order.Uint32(entry[8:]))
		if order.Uint16(entry[2:]) == shortType {
			value = int(order.Uint16(entry[8:]))
		}
		switch order.Uint16(entry) {
		case widthTag:
			width = value
		case heightTag:
			height = value
		}
	}
	return width, height
}
