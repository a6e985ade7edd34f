package explain

import (
	"fmt"

	"github.com/blocksweep/blocksweep/internal/model"
	"github.com/blocksweep/blocksweep/results"
	"github.com/blocksweep/blocksweep/results/internal/words"
)

func countersFlagHint(run *results.Run) string {
	if run.Settings.Counters {
		return ""
	}
	return "--counters adds what Nsight Compute sees."
}

func (l slowerSize) modelMissText() causeText {
	return causeText{
		"the model does not hold here, so it names no cause",
		inferred.evidencef("the model does not hold at block %s, which takes %s where it predicts %s.",
			l.Point.BlockLabel(), words.MeanTime(l.Measured), words.Microseconds(*l.PredictedUS)),
		"", countersFlagHint(l.run),
	}
}

func (l slowerSize) cancellingCausesText() causeText {
	return causeText{
		"the model's causes are large and do not add up to the loss",
		inferred.evidencef("at block %s the causes do not add up to the loss, so none is named.", l.Point.BlockLabel()),
		fmt.Sprintf("Measured: block %s takes %s, against %s at %s.",
			l.Point.BlockLabel(), words.MeanTime(l.Measured), words.Microseconds(l.Best.MeanUS()), l.Best.BlockLabel()),
		countersFlagHint(l.run),
	}
}

func (l slowerSize) unexplainedText() causeText {
	a := causeText{description: "no experiment shows why", evidence: inferred.evidencef("no cause was found for %s.", l.lossShareText()), advice: countersFlagHint(l.run)}
	if 100*(l.model.TrendFactor(l.Point)-1) >= l.LossPct[model.Unexplained]/2 {
		a.details = "The anchors show that the block size matters even at equal occupancy."
	}
	if l.run.Kernel.CompiledPerBlockSize && !l.model.WorkCounted() {
		a.details = joinSentences(a.details, "Each size is compiled to its own code, which may do another amount of work.")
	}
	return a
}
