package compile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/dim"
	"github.com/blocksweep/blocksweep/internal/element"
	"github.com/blocksweep/blocksweep/internal/kernel/object"
	"github.com/blocksweep/blocksweep/internal/kernel/signature"
	"github.com/blocksweep/blocksweep/internal/kernel/workload"
	"github.com/blocksweep/blocksweep/internal/limit"
	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/ptx"
	"github.com/blocksweep/blocksweep/internal/text/count"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
)

// Code is a kernel that is ready to load.
type Code struct {
	Image       []byte // a cubin or a fatbin; nil if the driver is to compile the PTX
	PTX         string // empty for a bare cubin
	EntrySymbol string // the symbol
	Name        string // as the source spells it
	Compiler    string // empty if the file came compiled
	ArchOption  string // an option such as -arch=sm_90a, if the code needed one

	RequiredBlock   dim.Dim // zero if any will do
	RequiredCluster dim.Dim // likewise
	Parameters      []signature.Parameter
	HasSourceTypes  bool // the Parameters' types are the compiler's, and not read off the PTX
	EntryProperties ptx.Entry

	variables       []ptx.Variable
	unit            *compileUnit // nil if the file came compiled
	filesRead       filesRead
	ptxasOptions    string
	redefinedMacros []string // the defines that the source gives another value
}

func newCode(o *object.Object, source workload.Source, declared []signature.Declaration) (*Code, error) {
	symbol, err := chooseKernelSymbol(o.Kernels, source, declared)
	if err != nil {
		return nil, err
	}
	entry, err := o.Entry(symbol)
	if err != nil {
		return nil, err
	}
	c := &Code{Image: o.Image, PTX: o.PTX, EntrySymbol: symbol, Name: signature.DemangledName(symbol), EntryProperties: entry, variables: o.Variables}
	if entry.RequiredBlock != nil {
		c.RequiredBlock = dim.Of(entry.RequiredBlock...)
	}
	if entry.Cluster != nil {
		if len(entry.Cluster) > 3 || slices.Min(entry.Cluster) < 1 || slices.Max(entry.Cluster) > limit.ClusterSide {
			return nil, fmt.Errorf("%s asks for an impossible cluster, %v; compile it again", c.Name, entry.Cluster)
		}
		c.RequiredCluster = dim.Of(entry.Cluster...)
	}
	room := limit.ParameterBytes
	for _, p := range entry.Parameters {
		if room -= p.Bytes; p.Bytes < 0 || room < 0 {
			return nil, fmt.Errorf("the parameters of %s take more than %s; pass large data in a buffer", c.Name, count.Of(limit.ParameterBytes, "byte"))
		}
		described := signature.Parameter{Bytes: p.Bytes, IsPointer: p.Pointer}
		if !p.Pointer {
			described.Type, _ = element.Parse(ptx.TypeName(p.TypeLetter, p.Bytes))
		}
		c.Parameters = append(c.Parameters, described)
	}
	if i := slices.IndexFunc(declared, func(d signature.Declaration) bool {
		return d.Name == signature.BaseName(c.Name) && len(d.ParameterNames) == len(c.Parameters)
	}); i >= 0 {
		for n, name := range declared[i].ParameterNames {
			c.Parameters[n].Name = name
		}
	}
	if types, ok := signature.ParameterTypes(symbol); ok {
		c.setParameterTypes(types)
	}
	return c, nil
}

func (c *Code) setParameterTypes(types []signature.Parameter) {
	if c.HasSourceTypes = len(types) == len(c.Parameters); c.HasSourceTypes {
		for i, p := range types {
			p.Name, p.Bytes = c.Parameters[i].Name, c.Parameters[i].Bytes
			if p.IsEnum = !p.IsPointer && p.Type.Components == 0 && c.Parameters[i].Type.Components > 0; p.IsEnum {
				p.Type = c.Parameters[i].Type // the PTX passes a struct as bytes, and an enum as an integer
			}
			c.Parameters[i] = p
		}
	}
}

// SHA256 is the hash of the PTX, or of a bare cubin.
func (c *Code) SHA256() string {
	if c.PTX == "" {
		return sha256Hex(c.Image)
	}
	return sha256Hex([]byte(c.PTX))
}

// CheckArguments checks arguments against the kernel's parameters, because the driver would read wrong ones without complaint.
func (c *Code) CheckArguments(arguments []workload.Value, buffers []workload.Buffer) error {
	const fix = "; `sweep init` writes a spec that matches the kernel"
	if len(arguments) != len(c.Parameters) {
		return fmt.Errorf("%s takes %s, and the spec gives %d%s", signature.NameWithParameters(c.EntrySymbol), count.Of(len(c.Parameters), "argument"), len(arguments), fix)
	}
	for i, given := range arguments {
		if takes, gives := argumentMismatch(c.Parameters[i], given); takes != "" {
			return fmt.Errorf("argument %d of %s is %s, and the spec's %s is %s%s", i+1, c.Name, takes, given.Name, gives, fix)
		}
		if c.Parameters[i].PointsToConst && given.IsBuffer() && buffers[given.Pointers[0].BufferIndex].Use == workload.Out {
			return fmt.Errorf("argument %d of %s points to const, and the spec's %s is an output; check the arguments' order", i+1, c.Name, given.Name)
		}
	}
	return nil
}

// argumentMismatch lets a u64 pass for a pointer, which is how a spec writes null, and lets any data lie behind an integer pointer.
func argumentMismatch(p signature.Parameter, v workload.Value) (takes, gives string) {
	want, got := p.Type.Scalar, v.Type.Scalar
	switch {
	case p.Bytes != len(v.Bytes):
		return count.Of(p.Bytes, "byte") + " long", count.Of(len(v.Bytes), "byte")
	case got == 0:
	case p.IsPointer && !v.IsBuffer() && slices.Max(v.Bytes) != 0:
		return "a pointer", "a number"
	case p.IsPointer && v.IsBuffer() && want.IsFloat() && want != got:
		return "a pointer to " + p.Type.String(), "a buffer of " + v.Type.String()
	case p.IsPointer || want == 0:
	case v.IsBuffer() && (p.CType != "" || want.IsFloat()):
		return "a number", "a buffer"
	case !v.IsBuffer() && (want.IsFloat() || got.IsFloat() && p.CType != "") && want != got:
		return p.Type.String(), v.Type.String()
	}
	return "", ""
}

// VariableSymbol finds a __constant__ or __device__ variable that has room for this many bytes.
func (c *Code) VariableSymbol(name string, bytes int64) (string, error) {
	var symbols, names []string
	for _, v := range c.variables {
		if symbols = append(symbols, v.Name); !strings.ContainsAny(v.Name, "$.") && v.Name != "sweep_instance" {
			names = append(names, signature.DemangledName(v.Name))
		}
	}
	found := signature.MatchSymbols(symbols, name)
	if len(found) != 1 {
		return "", fmt.Errorf("the code of %s has no single variable %s%s; it has %s", c.Name, name, suggest.DidYouMean(name, names), cmp.Or(strings.Join(names, ", "), "none"))
	}
	if room := c.variables[slices.Index(symbols, found[0])].Bytes; bytes > int64(room) {
		return "", fmt.Errorf("the variable %s holds %s, and the spec gives it %s; check its type and length", name, count.Of(room, "byte"), count.WithCommas(bytes))
	}
	return found[0], nil
}

// MatchingVariableSymbol returns this code's symbol for a variable of another compilation of its source, or "" if it has none.
// A static variable's symbol differs between them.
func (c *Code) MatchingVariableSymbol(symbol string) string {
	if c.unit == nil || symbol == "" || slices.ContainsFunc(c.variables, func(v ptx.Variable) bool { return v.Name == symbol }) {
		return symbol
	}
	return lists.Find(c.variables, func(v ptx.Variable) bool { return signature.VariableName(v.Name) == signature.VariableName(symbol) }).Name
}

// DeviceVariableSymbols lists the symbols of the __device__ variables. Those with a $ are the compiler's own, such as printf's formats.
func (c *Code) DeviceVariableSymbols() (symbols []string) {
	for _, v := range c.variables {
		if !v.InConstantMemory && !strings.HasPrefix(v.Name, "$") {
			symbols = append(symbols, v.Name)
		}
	}
	return symbols
}

// UnsetConstants names the constants that the kernel reads and that have no content, apart from these symbols.
func (c *Code) UnsetConstants(set []string) (names []string) {
	for _, v := range c.EntryProperties.UnsetConstants {
		if !slices.Contains(set, v.Name) {
			names = append(names, signature.DemangledName(v.Name))
		}
	}
	return names
}
