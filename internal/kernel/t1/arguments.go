package t1

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/blocksweep/blocksweep/internal/plainfile"
)

type argument struct {
	Name, TargetName, Type, MemoryType, MemType, AccessType, FillType, DataSource string
	Size, FillValue, Output                                                       pythonExpr
}

// specValueKeys are those of a spec's argument or constant.
type specValueKeys struct {
	Name          string `yaml:"name"`
	Type          string `yaml:"type"`
	Value         string `yaml:"value,omitempty"`
	Length        string `yaml:"length,omitempty"`
	Use           string `yaml:"use,omitempty"`
	ConstantFill  string `yaml:"constant,omitempty"`
	Normal        []int  `yaml:"normal,omitempty,flow"`
	RandomIndices []int  `yaml:"indices,omitempty,flow"`
	FromFile      string `yaml:"from,omitempty"`
	CopyOf        string `yaml:"copy_of,omitempty"`
	ExpectedFile  string `yaml:"expected,omitempty"`
}

var (
	floatPattern   = regexp.MustCompile(`^(half|float|double)([24]?)$`)
	integerPattern = regexp.MustCompile(`^(u?)int(8|16|32|64)$`)
)

func specTypeOf(a argument) (string, error) {
	if match := floatPattern.FindStringSubmatch(a.Type); match != nil {
		return map[string]string{"half": "f16", "float": "f32", "double": "f64"}[match[1]] + map[string]string{"2": "x2", "4": "x4"}[match[2]], nil
	} else if match := integerPattern.FindStringSubmatch(a.Type); match != nil {
		return cmp.Or(match[1], "i") + match[2], nil
	} else if a.Type == "bool" {
		return "u8", nil
	}
	return "", fmt.Errorf("the Type of %s is %q; sweep takes bool, the integers, and half, float and double with up to 4 lanes", a.Name, a.Type)
}

func (c *converter) readArguments() error {
	for i, a := range c.KernelSpecification.Arguments {
		a.Name = cmp.Or(a.Name, fmt.Sprint("arg", i+1))
		v, err := c.convertArgument(a)
		switch {
		case err != nil:
			return err
		case a.MemoryType == "Symbol":
			c.spec.Constants = append(c.spec.Constants, v)
			continue
		case a.MemType == "Constant": // Kernel Tuner passes it as an argument too
			constant := specValueKeys{Name: v.Name, Type: v.Type, Length: v.Length, Value: v.Value}
			if v.Value == "" {
				constant.CopyOf = v.Name
			}
			c.spec.Constants = append(c.spec.Constants, constant)
		}
		c.spec.Arguments = append(c.spec.Arguments, v)
	}
	for _, r := range c.KernelSpecification.ReferenceArguments {
		i := slices.IndexFunc(c.spec.Arguments, func(v specValueKeys) bool { return v.Name == r.TargetName })
		if i < 0 || r.FillType != "BinaryRaw" {
			return fmt.Errorf("the reference %s must have the FillType BinaryRaw, and an argument as its TargetName; "+
				"or remove it, and sweep checks against the default configuration", r.Name)
		}
		c.spec.Arguments[i].ExpectedFile = plainfile.RelativeToUnlessAbs(c.specFolder, c.findFile(r.DataSource))
	}
	return nil
}

func (c *converter) convertArgument(a argument) (v specValueKeys, err error) {
	if v.Type, err = specTypeOf(a); err != nil {
		return v, err
	}
	fill, err := c.formulaOf("the FillValue of "+a.Name, cmp.Or(a.FillValue, "0"))
	switch v.Name = a.Name; {
	case err != nil:
		return v, err
	case a.MemoryType == "Scalar" || a.MemoryType == "Symbol" && a.Size == "":
		v.Value = fill
		return v, nil
	case a.MemoryType != "Vector" && a.MemoryType != "Symbol":
		return v, fmt.Errorf("the MemoryType of %s is %q; sweep takes Scalar, Vector and Symbol, and dynamic shared memory as SharedMemory", a.Name, a.MemoryType)
	}
	if v.Length, err = c.formulaOf("the Size of "+a.Name, a.Size); err != nil {
		return v, err
	}
	isOutput := a.Output != "" && a.Output != "0" && a.Output != "false"
	switch {
	case a.AccessType == "WriteOnly":
		v.Use = "out"
		return v, nil
	case isOutput || a.AccessType != "ReadOnly" && a.MemType != "Constant" && a.MemoryType != "Symbol":
		v.Use = "in-out"
	}
	switch {
	case a.FillType == "Constant":
		v.ConstantFill = fill
	case a.FillType == "BinaryRaw":
		v.FromFile = plainfile.RelativeToUnlessAbs(c.specFolder, c.findFile(a.DataSource))
	case a.FillType == "Random" && floatPattern.MatchString(a.Type):
		v.Normal = []int{0, 1}
	case a.FillType == "Random": // they may be indices
		v.RandomIndices = []int{0, 2}
	default:
		err = fmt.Errorf("the FillType of %s is %q; sweep takes Constant, Random and BinaryRaw", a.Name, a.FillType)
	}
	return v, err
}
