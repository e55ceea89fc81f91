package poses

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/worldtick/worldtick/core/input"
	"github.com/worldtick/worldtick/internal/config/textfile"
)

const (
	maxFileBytes = 64 << 20
	// A RealEstate10K line has a timestamp, four intrinsics, two zeros and a 3x4 world-to-camera matrix.
	realEstateColumns = 19
)

// Read reads a .npy file, a RealEstate10K file, or text with the numbers of one
// pose, or of one row of a 4x4 pose, on each line.
func Read(path string) (Trace, error) {
	rows, lines, err := readRows(path)
	if err != nil {
		return Trace{}, err
	}
	trace, err := traceOf(rows)
	if i := slices.IndexFunc(trace.Poses, isFlat); err == nil && i >= 0 {
		err = &Error{"poses", i, errors.New("the first three columns are no rotation; write the matrix row by row, with the position in the last column")}
	}
	if fault, ok := errors.AsType[*Error](err); ok && lines != nil {
		return trace, fmt.Errorf("%s:%d: %w", path, lines[fault.Index*len(rows)/countOf(rows)], fault.Err)
	} else if err != nil {
		return trace, fmt.Errorf("%s: %w", path, err)
	}
	return trace, nil
}

// isFlat reports a determinant of zero, as columns in another order give.
func isFlat(p input.Pose) bool {
	return p[0]*(p[5]*p[10]-p[6]*p[9])-p[1]*(p[4]*p[10]-p[6]*p[8])+p[2]*(p[4]*p[9]-p[5]*p[8]) == 0
}

// ReadRows reads a .npy or text file as rows of numbers, such as intrinsics.
func ReadRows(path string) ([][]float64, error) {
	rows, _, err := readRows(path)
	return rows, err
}

// countOf returns how many poses some lines of text hold.
func countOf(rows [][]float64) int {
	if len(rows[0]) == 4 && len(rows)%4 == 0 {
		return len(rows) / 4
	}
	return len(rows)
}

func traceOf(rows [][]float64) (Trace, error) {
	var matrices, lenses [][]float64
	if len(rows[0]) != realEstateColumns {
		for lines := range slices.Chunk(rows, len(rows)/countOf(rows)) {
			matrices = append(matrices, slices.Concat(lines...))
		}
		return New(matrices, nil)
	}
	for i, row := range rows {
		if len(row) != realEstateColumns {
			return Trace{}, &Error{"poses", i, fmt.Errorf("a RealEstate10K line has %d numbers; this has %d", realEstateColumns, len(row))}
		}
		matrices, lenses = append(matrices, row[7:]), append(lenses, row[1:5])
	}
	trace, err := New(matrices, lenses)
	for i, pose := range trace.Poses {
		trace.Poses[i] = inverse(pose)
	}
	trace.realEstate = true
	return trace, err
}

// readRows returns at least one row, and for text each row's line.
func readRows(path string) (rows [][]float64, lines []int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	switch {
	case err != nil:
		return nil, nil, err
	case len(data) > maxFileBytes:
		return nil, nil, fmt.Errorf("%s is over the limit of %d MiB", path, maxFileBytes>>20)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return nil, nil, fmt.Errorf("%s is a zip archive, such as .npz or .pt; write the one array with numpy.save", path)
	case bytes.HasPrefix(data, []byte(npyMagic)):
		if rows, err = npyRows(data); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
	default:
		if data, err = io.ReadAll(textfile.NewReader(bytes.NewReader(data))); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
		if rows, lines, err = textRows(string(data)); err != nil {
			return nil, nil, fmt.Errorf("%s:%w", path, err)
		}
	}
	if len(rows) == 0 {
		return nil, nil, fmt.Errorf("%s holds no numbers", path)
	}
	return rows, lines, nil
}

// textRows skips comments, and headings such as RealEstate10K's address of the video.
func textRows(text string) (rows [][]float64, lines []int, err error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for index, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"`, r) })
		var row []float64
		for _, field := range fields {
			number, err := strconv.ParseFloat(field, 64)
			if err != nil && rows == nil && len(row) < 2 && unicode.IsLetter([]rune(field)[0]) {
				row = nil
				break
			} else if err != nil {
				return nil, nil, fmt.Errorf("%d: %.40q is not a number", index+1, field)
			}
			row = append(row, number)
		}
		if len(row) > 0 && strings.Contains(line, ",") && len(strings.Split(strings.Trim(line, ", \t"), ",")) != len(row) {
			return nil, nil, fmt.Errorf("%d: a cell is empty, or commas and another separator are mixed; write decimals with a point", index+1)
		}
		if len(row) > 0 {
			rows, lines = append(rows, row), append(lines, index+1)
		}
	}
	return rows, lines, nil
}
