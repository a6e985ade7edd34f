package explain

import (
	"fmt"

	"github.com/blocksweep/blocksweep/results/internal/words"
)

// measuredOnly has nothing of the model's in it.
func (n *narrator) measuredOnly(r *Row) string {
	return fmt.Sprintf("Measured: block %s takes %s, against %s at %s.",
		r.Point.Label(), words.Microseconds(r.Measured.MeanUS), words.Microseconds(n.best.Measured.MeanUS), n.best.Point.Label())
}

func (n *narrator) lookFurther() string {
	if n.run.Settings.Counters {
		return ""
	}
	return "--counters adds what Nsight Compute sees."
}

func (n *narrator) missed(r *Row) account {
	return account{
		"the model does not hold here, so it names no cause",
		fmt.Sprintf("Inferred: the model does not hold at block %s, which takes %s where it predicts %s.",
			r.Point.Label(), words.Microseconds(r.Measured.MeanUS), words.Microseconds(*r.PredictedUS)),
		"", n.lookFurther(),
	}
}

func (n *narrator) cancels(r *Row) account {
	return account{
		"the model's causes are large and do not add up to the loss",
		fmt.Sprintf("Inferred: at block %s the causes do not add up to the loss, so none is named.", r.Point.Label()), n.measuredOnly(r), n.lookFurther(),
	}
}

func (n *narrator) unexplained(r *Row) account {
	a := account{what: "no experiment shows why", evidence: "Inferred: no cause was found for " + share(r) + ".", advice: n.lookFurther()}
	if 100*(n.model.Trend(r.Point)-1) >= r.LossPct[Unexplained]/2 {
		a.more = "The anchors show that the block size matters even at equal occupancy."
	}
	if n.run.Kernel.CodePerSize && !n.model.Counted {
		a.more = sentences(a.more, "Each size is compiled to its own code, which may do another amount of work.")
	}
	return a
}
