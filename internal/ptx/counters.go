package ptx

import "slices"

// WorkCounters returns the symbols that a kernel adds to with an integer atomic and also reads, as when it takes the next tile or counts the finished blocks.
// It follows an address only within one function, and finds none in a kernel that the module lacks.
func (m Module) WorkCounters(entry string) []string {
	kernel, err := m.Kernel(entry)
	if err != nil {
		return nil
	}
	var counters []string
	variables, isRead := m.Variables(), map[string]bool{}
	for _, body := range m.bodiesFrom(m.At(kernel.Body)) {
		mentions, pointsTo := MentionsIn(body), map[string]string{}
		for _, v := range variables {
			pointsTo[v.Name] = v.Name
		}
		for s := range Statements(body) {
			if len(s.Operands) < 2 {
				continue
			}
			result, source := s.Operands[0], pointsTo[namePattern.FindString(s.Operands[1])]
			switch name := s.Name(); {
			case name == "mov" || name == "cvta" || name == "add":
				pointsTo[result] = source
			case name == "ld":
				isRead[source] = true
			case name == "atom" && s.Has("add", "inc", "dec") && s.Has("u32", "s32", "u64") && source != "":
				counters, isRead[source] = append(counters, source), isRead[source] || mentions[result] > 1
			}
		}
	}
	return slices.DeleteFunc(counters, func(symbol string) bool { return !isRead[symbol] })
}
