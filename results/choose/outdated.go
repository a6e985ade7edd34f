package choose

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/blocksweep/blocksweep/results"
)

// splitOffOutdated parts a kernel's runs, newest first, into those of the newest code and those of other code.
func splitOffOutdated(sources []*reducedRun) (kept, outdated []*reducedRun) {
	// Code and flags may differ with the GPU, and data with the problem.
	var everywhere results.Inputs
	byGPU, byProblem := map[string]results.Inputs{}, map[string]results.Inputs{}
	newestOnGPU, newestOfProblem := map[string]*reducedRun{}, map[string]*reducedRun{}
	for _, s := range sources {
		gpu, problem := s.run.Device.Name, problemAndCaptureKey(s)
		onGPU, ofProblem, in := byGPU[gpu], byProblem[problem], cmp.Or(s.run.Inputs, &results.Inputs{})
		files, code, data := results.Inputs{FileDigests: in.FileDigests}, results.Inputs{CompilerDigest: in.CompilerDigest, CodeDigests: in.CodeDigests}, results.Inputs{DataDigests: in.DataDigests}
		// An edit that leaves all of a run's code as it was, as of a comment, changes nothing.
		hasNewCode := !allCodeHashesKnown(onGPU.CodeDigests, in.CodeDigests)
		edited := hasNewCode && everywhere.ChangeSince(files)+onGPU.ChangeSince(code) != ""
		if edited || ofProblem.ChangeSince(data) != "" || legacyCodeHashDiffers(s, newestOfProblem[problem], true) || legacyCodeHashDiffers(s, newestOnGPU[gpu], false) {
			outdated = append(outdated, s)
			continue
		}
		if hasNewCode {
			everywhere.Add(files)
			onGPU.Add(code)
		}
		ofProblem.Add(data)
		byGPU[gpu], byProblem[problem], kept = onGPU, ofProblem, append(kept, s)
		newestOnGPU[gpu], newestOfProblem[problem] = cmp.Or(newestOnGPU[gpu], s), cmp.Or(newestOfProblem[problem], s)
	}
	return kept, outdated
}

func allCodeHashesKnown(known, own map[string]string) bool {
	return !slices.ContainsFunc(slices.Collect(maps.Keys(own)), func(build string) bool { return known[build] != own[build] })
}

// legacyCodeHashDiffers is for records from before there were inputs, which have only the hash of their first configuration's code.
// It is false where that cannot tell.
func legacyCodeHashDiffers(a, b *reducedRun, sameProblem bool) bool {
	if b == nil || a.run.Inputs != nil && b.run.Inputs != nil || a.run.Kernel.SHA256 == b.run.Kernel.SHA256 {
		return false
	}
	if !sameProblem && (codeMayDependOnProblem(a) || codeMayDependOnProblem(b)) {
		return false
	}
	oneCode := func(s *reducedRun) bool { return s.run.AllPointsShareCode() && len(s.outcomes) > 1 }
	return oneCode(a) || oneCode(b) || a.outcomes[0].Configuration == b.outcomes[0].Configuration
}

// codeMayDependOnProblem reports whether a define or a template argument may hold one of the problem's parameters.
func codeMayDependOnProblem(s *reducedRun) bool {
	k := s.run.Kernel
	if k.UnexpandedBuild == nil {
		return k.CompiledPerBlockSize || s.fastest != nil && s.fastest.Build != nil
	}
	// A derived name may stand between the two, so only a value that is plainly something else rules that out.
	return k.UnexpandedBuild.Entry != "" || slices.ContainsFunc(k.UnexpandedBuild.Defines, func(define string) bool { return !problemIndependentDefinePattern.MatchString(define) })
}

var problemIndependentDefinePattern = regexp.MustCompile(`^\w+(?:=(?:[-\d.]\w*|block(?:_[xyz])?))?$`)
