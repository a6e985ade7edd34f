package chart

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"io"
	"slices"

	"github.com/klauspost/compress/zlib"
)

// writePNG filters no row. A chart is flat colour, which deflate packs well as it is, and image/png cannot be told that:
// it tries five filters on every row, which takes twice as long as all the drawing.
func writePNG(w io.Writer, opaque *image.RGBA) error {
	size := opaque.Bounds().Size()
	var pixels bytes.Buffer
	packer, err := zlib.NewWriterLevel(&pixels, zlib.BestSpeed)
	if err != nil {
		return err
	}
	row := make([]byte, 1+3*size.X) // a filter's number, and then red, green and blue
	for line := range slices.Chunk(opaque.Pix, opaque.Stride) {
		for x := range size.X {
			*(*[3]byte)(row[1+3*x:]) = [3]byte(line[4*x:])
		}
		_, _ = packer.Write(row) // a Buffer does not fail
	}
	_ = packer.Close()

	const depth, trueColour = 8, 2
	header := append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(size.X)), uint32(size.Y)), depth, trueColour, 0, 0, 0)
	_, err = w.Write(slices.Concat([]byte("\x89PNG\r\n\x1a\n"), pngChunk("IHDR", header), pngChunk("IDAT", pixels.Bytes()), pngChunk("IEND", nil)))
	return err
}

func pngChunk(kind string, data []byte) []byte {
	body := append([]byte(kind), data...)
	return binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), body...), crc32.ChecksumIEEE(body))
}
