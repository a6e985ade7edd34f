package choose_test

import (
	"fmt"
	"log"

	"github.com/blocksweep/blocksweep/results/choose"
)

func ExampleLoad() {
	answer, err := choose.Load(choose.Options{}, "../examples/softmax", "../examples/softmax-short-rows")
	if err != nil {
		log.Fatal(err)
	}
	k := answer.Kernels[0]
	fmt.Printf("block %s loses %.0f%% at worst\n", k.Overall, k.Overall.WorstLossPct)
	for _, p := range k.Problems {
		fmt.Println(p.Label, "takes block", p.Chosen)
	}
	// Output:
	// block 128 loses 26% at worst
	// cols=256 rows=2^16 takes block 64
	// cols=4096 rows=8192 takes block 256
}
