package ptx

import "slices"

// UnreadParameterWords returns, for each of a kernel's parameters, which of its 8-byte words no instruction loads.
// A parameter whose address is used in any other way has none.
func (m *Module) UnreadParameterWords(name string) ([][]bool, error) {
	kernel, err := m.Kernel(name)
	if err != nil {
		return nil, err
	}
	unread, holders := make([][]bool, len(kernel.Parameters)), map[string]int{}
	for i, d := range kernel.Parameters {
		unread[i], holders[d.Name] = slices.Repeat([]bool{true}, d.Bytes/8), i
	}
	// nvcc reads a struct through a register that holds its address.
	moves := map[*Instruction]bool{}
	for _, in := range kernel.Code().Instructions {
		i, isParameter := holders[in.Operand(1).Text]
		if _, isTaken := holders[in.Operand(0).Text]; in.Is("mov") && isParameter && !isTaken && len(in.Operand(0).Names) == 1 {
			holders[in.Operand(0).Text], moves[in] = i, true
		}
	}
	for _, in := range kernel.Code().Instructions {
		for place, o := range in.Operands {
			for _, name := range o.Names {
				if i, isHolder := holders[name]; isHolder && !moves[in] {
					markRead(unread[i], in, place)
				}
			}
		}
	}
	return unread, nil
}

func markRead(unread []bool, in *Instruction, operand int) {
	if !in.Is("ld") || !in.HasModifier("param") || operand != 1 {
		clear(unread)
		return
	}
	bytes, offset := in.valueBytes(), in.Operand(1).Offset
	for word := max(offset, 0) / 8; word < len(unread) && 8*word < offset+bytes; word++ {
		unread[word] = false
	}
}
