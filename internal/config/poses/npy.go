package poses

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

const npyMagic = "\x93NUMPY"

var (
	npyHeader = regexp.MustCompile(`descr': '([<>|=])(\w+)', 'fortran_order': (True|False), 'shape': \(([\d, ]*)\)`)
	digits    = regexp.MustCompile(`\d+`)
)

// npyRows returns an array's matrices, or its rows if it has no more than two axes, each flattened.
func npyRows(data []byte) ([][]float64, error) {
	// The header's length comes first, and may itself hold a newline's byte.
	header, body, _ := bytes.Cut(data[min(len(data), 12):], []byte("\n"))
	match := npyHeader.FindStringSubmatch(string(header))
	if match == nil {
		return nil, errors.New("it does not hold a plain array of numbers; write one with numpy.save")
	}
	var order binary.ByteOrder = binary.LittleEndian
	if match[1] == ">" {
		order = binary.BigEndian
	}
	decode, known := map[string]func([]byte, binary.ByteOrder) []float64{
		"f8": decoded[float64], "f4": decoded[float32], "i8": decoded[int64], "i4": decoded[int32],
	}[match[2]]
	if !known {
		return nil, fmt.Errorf("its dtype is %s; save it as float32 or float64", match[2])
	}
	numbers := decode(body, order)
	var shape []int
	left := len(numbers)
	for _, text := range digits.FindAllString(match[4], -1) {
		size, err := strconv.Atoi(text)
		if err != nil || size == 0 || left < size {
			return nil, fmt.Errorf("it holds %d numbers, and its shape is (%s)", len(numbers), match[4])
		}
		if left /= size; size > 1 {
			shape = append(shape, size)
		}
	}
	if len(shape) == 0 || len(shape) > 3 {
		return nil, fmt.Errorf("its shape is (%s); save one trace, such as (N, 4, 4)", match[4])
	}
	width := 1
	for _, size := range shape[min(1, len(shape)-1):] {
		width *= size
	}
	if match[3] == "True" {
		numbers = rowMajor(numbers, shape)
	}
	return slices.Collect(slices.Chunk(numbers, width)), nil
}

func decoded[T float64 | float32 | int64 | int32](data []byte, order binary.ByteOrder) []float64 {
	values := make([]T, len(data)/binary.Size(T(0)))
	_, _ = binary.Decode(data, order, values) // values is no longer than the data
	numbers := make([]float64, len(values))
	for i, value := range values {
		numbers[i] = float64(value)
	}
	return numbers
}

// rowMajor reorders numbers whose first axis varies fastest.
func rowMajor(numbers []float64, shape []int) []float64 {
	ordered := make([]float64, len(numbers))
	for from, number := range numbers {
		to, rest := 0, from
		for _, size := range shape {
			to, rest = to*size+rest%size, rest/size
		}
		ordered[to] = number
	}
	return ordered
}
