package ptx

// WorkCounters returns the symbols that a kernel adds to with an integer atomic whose result it uses, as when it takes the next tile.
// It follows an address only within one function, and finds none in a kernel that the module lacks.
func (m Module) WorkCounters(entry string) (symbols []string) {
	kernel, err := m.Kernel(entry)
	if err != nil {
		return nil
	}
	for _, body := range m.bodiesFrom(m.At(kernel.Body)) {
		mentions, pointsTo := MentionsIn(body), map[string]string{}
		for _, v := range m.Variables() {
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
			case name == "atom" && s.Has("add", "inc", "dec") && s.Has("u32", "s32", "u64") && source != "" && mentions[result] > 1:
				symbols = append(symbols, source)
			}
		}
	}
	return symbols
}
