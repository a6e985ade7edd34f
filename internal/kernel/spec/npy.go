package spec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/limit"
)

const (
	npyMagic = "\x93NUMPY"
	// maxNPYHeaderBytes is the most that version 1 allows. Later versions need more only for dtypes with fields.
	maxNPYHeaderBytes = 12 + 1<<16
)

// The header is a Python dict, whose keys may come in any order. The Go libraries for .npy take only one.
var (
	dtypePattern   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|\[)`)
	fortranPattern = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapePattern   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([\d\s,L]*)\)`)
	digitsPattern  = regexp.MustCompile(`\d+`)

	errDamagedNPY = errors.New("is not a whole .npy file; write it with numpy.save, or give raw data another extension")
)

// findNPYData finds the array in a file that starts with these bytes. Its errors follow the file's name.
func findNPYData(start []byte, t element.Type) (offset, bytes int64, err error) {
	if len(start) < 12 || string(start[:len(npyMagic)]) != npyMagic {
		return 0, 0, errDamagedNPY
	}
	switch version := start[6]; version {
	case 1:
		offset = 10 + int64(binary.LittleEndian.Uint16(start[8:]))
	case 2, 3:
		offset = 12 + int64(binary.LittleEndian.Uint32(start[8:]))
	default:
		return 0, 0, fmt.Errorf("is a .npy file of version %d, and sweep reads 1 to 3; write it with numpy.save", version)
	}
	if offset > int64(len(start)) {
		return 0, 0, errDamagedNPY
	}
	header := string(start[:offset])
	dtype, fortran, shape := dtypePattern.FindStringSubmatch(header), fortranPattern.FindStringSubmatch(header), shapePattern.FindStringSubmatch(header)
	if dtype == nil || fortran == nil || shape == nil {
		return 0, 0, errDamagedNPY
	}
	itemBytes, err := npyItemBytes(dtype[1], t)
	if err != nil {
		return 0, 0, err
	}
	if fortran[1] == "True" {
		return 0, 0, errors.New("is in Fortran order; save numpy.ascontiguousarray of it")
	}
	size := float64(itemBytes)
	for _, digits := range digitsPattern.FindAllString(shape[1], -1) {
		side, _ := strconv.ParseFloat(digits, 64)
		size = min(size*min(side, limit.Count), limit.Count)
	}
	return offset, int64(size), nil
}

func npyItemBytes(dtype string, t element.Type) (int, error) {
	// NumPy has no bf16, so it travels as raw or as 16-bit words.
	accepted := map[element.Scalar][]string{element.BF16: {"V2", "u2", "i2"}, element.U8: {"u1", "b1"}}[t.Scalar]
	if accepted == nil {
		accepted = []string{fmt.Sprintf("%c%d", t.Scalar.String()[0], t.Scalar.Bytes())}
	}
	name := strings.TrimLeft(dtype, "<|=")
	part, isComplex := map[string]element.Scalar{"c8": element.F32, "c16": element.F64}[name]
	switch {
	case slices.Contains(accepted, name):
		return t.Scalar.Bytes(), nil
	case isComplex && part == t.Scalar && t.Components%2 == 0:
		return 2 * part.Bytes(), nil
	case isComplex:
		return 0, fmt.Errorf("holds the complex dtype '%s', and the buffer is %s; make its type %sx2, which keeps the imaginary parts", dtype, t, part)
	case dtype == "":
		return 0, errors.New("holds a dtype with fields; save a view of it as plain numbers")
	}
	return 0, fmt.Errorf("holds the dtype '%s', and the buffer is %s; convert it with astype, or change the type", dtype, t.Scalar)
}
