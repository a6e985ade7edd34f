package occupancy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/blocksweep/blocksweep/internal/lists"
	"github.com/blocksweep/blocksweep/internal/text/suggest"
)

// cardsByArch lists common GPUs by architecture, without the brand words that bareModelName drops.
var cardsByArch = map[string]string{
	"sm_20":  "GTX 470, GTX 480, GTX 570, GTX 580, C2050, C2070, C2075, M2050, M2070, M2090",
	"sm_21":  "GTX 460, GTX 560, GTX 560 Ti",
	"sm_30":  "GTX 660, GTX 670, GTX 680, GTX 760, GTX 770, K10, K5000",
	"sm_32":  "TK1",
	"sm_35":  "GTX 780, GTX 780 Ti, GTX Titan, K20, K20c, K20m, K20X, K20Xm, K40, K40c, K40m, K6000",
	"sm_37":  "K80",
	"sm_50":  "GTX 750, GTX 750 Ti, K620, K2200, M10",
	"sm_52":  "GTX 960, GTX 970, GTX 980, GTX 980 Ti, GTX Titan X, M4000, M5000, M6000, M40, M60",
	"sm_53":  "TX1, Nano",
	"sm_60":  "P100, GP100",
	"sm_61":  "GTX 1050, GTX 1050 Ti, GTX 1060, GTX 1070, GTX 1070 Ti, GTX 1080, GTX 1080 Ti, Titan Xp, P4, P40, P4000, P5000, P6000",
	"sm_62":  "TX2",
	"sm_70":  "V100, V100S, GV100, Titan V",
	"sm_72":  "Xavier, AGX Xavier, Xavier NX",
	"sm_75":  "GTX 1650, GTX 1660, GTX 1660 Ti, RTX 2060, RTX 2070, RTX 2080, RTX 2080 Ti, Titan RTX, T4, RTX 4000, RTX 5000, RTX 6000, RTX 8000",
	"sm_80":  "A100, A800, A30",
	"sm_86":  "RTX 3050, RTX 3060, RTX 3060 Ti, RTX 3070, RTX 3070 Ti, RTX 3080, RTX 3080 Ti, RTX 3090, RTX 3090 Ti, A2, A10, A10G, A16, A40, RTX A2000, RTX A4000, RTX A4500, RTX A5000, RTX A6000",
	"sm_87":  "Orin, AGX Orin, Orin NX, Orin Nano",
	"sm_89":  "RTX 4050, RTX 4060, RTX 4060 Ti, RTX 4070, RTX 4070 Ti, RTX 4080, RTX 4090, L4, L40, L40S, RTX 2000 Ada, RTX 4000 Ada, RTX 4500 Ada, RTX 5000 Ada, RTX 6000 Ada",
	"sm_90":  "H100, H200, H800, H20, GH200",
	"sm_100": "B200, GB200",
	"sm_103": "B300, GB300",
	"sm_110": "Thor, AGX Thor",
	"sm_120": "RTX 5050, RTX 5060, RTX 5060 Ti, RTX 5070, RTX 5070 Ti, RTX 5080, RTX 5090, RTX PRO 2000, RTX PRO 4000, RTX PRO 4500, RTX PRO 5000, RTX PRO 6000",
	"sm_121": "GB10, DGX Spark",
}

var (
	archPattern = regexp.MustCompile(`^(?:sm_?|compute_)?(\d{1,2})\.?(\d)[af]?$`)
	// Brands, memory sizes and form factors, as nvidia-smi prints them around a model.
	brandWordsPattern = regexp.MustCompile(`\b(nvidia|geforce|tesla|quadro|jetson|super|generation|laptop|gpu|blackwell|server|workstation|edition|max-q|sff|sxm\d?|pcie|nvl|hbm\d?e?|\d+gb)\b|[^a-z0-9]`)
)

// Lookup returns the limits of an architecture ("sm_52", "5.2") or a common card ("Quadro M5000").
func Lookup(name string) (Limits, error) {
	known := lists.Map(architectures, Limits.Arch)
	if i := slices.Index(known, archOf(name)); i >= 0 {
		return architectures[i], nil
	}
	var models []string
	for _, arch := range known {
		models = append(models, strings.Split(cardsByArch[arch], ", ")...)
	}
	return Limits{}, fmt.Errorf("unknown GPU %q%s; name a common card such as \"RTX 4090\", or its compute capability: %s",
		name, suggest.DidYouMean(name, models), strings.Join(known, ", "))
}

func archOf(name string) string {
	if match := archPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(name))); match != nil {
		return "sm_" + match[1] + match[2]
	}
	wanted := bareModelName(name)
	// People drop the series, as in "4090".
	spellings := []string{wanted, "gtx" + wanted, "rtx" + wanted}
	// Workstation cards of several generations share a number, and people drop the PRO that tells Blackwell's from Turing's.
	blackwell := strings.Contains(strings.ToLower(name), "blackwell")
	if blackwell {
		spellings = append(spellings, "rtxpro"+strings.TrimPrefix(wanted, "rtx"))
	}
	for arch, models := range cardsByArch {
		if blackwell && len(arch) < len("sm_100") {
			continue
		}
		if slices.ContainsFunc(strings.Split(models, ","), func(model string) bool { return slices.Contains(spellings, bareModelName(model)) }) {
			return arch
		}
	}
	return ""
}

func bareModelName(name string) string {
	return brandWordsPattern.ReplaceAllString(strings.ToLower(name), "")
}
