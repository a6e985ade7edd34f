# The steps of a nightly job. From another project: make -f PATH/nightly.mk nightly SUITE=suite.yaml
# steps.sh lists the variables, and docs/nightly.md explains them.
# make splits its list of makefiles at spaces, so this one's path is the longest end of that list that is a file.
NIGHTLY_STEPS := $(shell path='$(subst ','\'',$(MAKEFILE_LIST))'; \
	while [ ! -f "$$path" ] && rest=$$(expr "x$$path" : '[^ ]* \(.*\)'); do path=$$rest; done; dirname -- "$$path")/steps.sh
export NIGHTLY_STEPS
NIGHTLY_TARGETS = nightly-fetch nightly-run nightly-compare nightly-record nightly-push

.PHONY: nightly $(NIGHTLY_TARGETS)

nightly: $(NEED_SWEEP)
	@SWEEP="$(SWEEP)" "$$NIGHTLY_STEPS" all

$(NIGHTLY_TARGETS): nightly-%: $(NEED_SWEEP)
	@SWEEP="$(SWEEP)" "$$NIGHTLY_STEPS" $*
