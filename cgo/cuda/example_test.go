package cuda_test

import (
	"encoding/binary"
	"fmt"
	"log"
	"math"
	"os"

	"github.com/blocksweep/blocksweep/cgo/cuda"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// This loads the PTX of saxpy(int n, float a, float *x, float *y), and launches it. It prints [12 24 36].
func Example() {
	check(cuda.Init())
	context := must(must(cuda.Devices())[0].Open())
	defer func() { check(context.Close()) }() // which frees the module, the stream and the memory

	ptx := must(os.ReadFile("../../kernels/saxpy/saxpy.ptx"))
	saxpy := must(must(cuda.LoadPTX(string(ptx))).Function("saxpy"))

	x, y := must(cuda.Alloc(12)), must(cuda.Alloc(12))
	check(x.Write(must(binary.Append(nil, binary.LittleEndian, []float32{1, 2, 3}))))
	check(y.Write(must(binary.Append(nil, binary.LittleEndian, []float32{10, 20, 30}))))

	geometry := cuda.Geometry{Grid: cuda.Dim{X: 1, Y: 1, Z: 1}, Block: cuda.Dim{X: 32, Y: 1, Z: 1}}
	n, a := cuda.Uint32(3), cuda.Uint32(math.Float32bits(2))
	check(must(cuda.NewStream()).Launch(saxpy, geometry, n, a, x.Arg(), y.Arg()))

	data, result := make([]byte, 12), make([]float32, 3)
	check(y.Read(data)) // which waits for the kernel
	must(binary.Decode(data, binary.LittleEndian, result))
	fmt.Println(result)
}
