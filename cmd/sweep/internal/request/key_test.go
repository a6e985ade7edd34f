package request

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/blocksweep/blocksweep/bench"
	"github.com/blocksweep/blocksweep/kernels"
)

func TestEveryChoiceButTheGPUChangesTheKey(t *testing.T) {
	saxpy, err := kernels.Builtin("saxpy")
	require.NoError(t, err)
	key := func(r Request) string { return Planner{&bench.Runner{}}.Fingerprint(r, saxpy) }
	plain := key(Request{Kernel: "saxpy"})
	for field := range reflect.TypeFor[bench.Plan]().Fields() {
		r := Request{Kernel: "saxpy"}
		switch value := reflect.ValueOf(&r.Plan).Elem().FieldByIndex(field.Index); value.Kind() {
		case reflect.Bool:
			value.SetBool(true)
		case reflect.String:
			value.SetString("a")
		case reflect.Slice:
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
		case reflect.Map:
			value.Set(reflect.ValueOf(map[string]string{"n": "1"}))
		case reflect.Pointer:
			value.Set(reflect.New(field.Type.Elem()))
		case reflect.Func: // a suite sets it after it has the key
			continue
		case reflect.Struct:
			value.Field(0).SetInt(1)
		default:
			value.Set(reflect.ValueOf(1).Convert(field.Type))
		}
		same := field.Name == "Device" || field.Name == "Kernel"
		assert.Equal(t, same, key(r) == plain, field.Name)
	}
}

// Stored suites hold this text's hash.
func TestAKeyHasOnlyWhatIsSet(t *testing.T) {
	r := Request{Kernel: "k.cu", Include: []string{}, Plan: bench.Plan{Threads: 5, Set: map[string]string{"n": "1", "a": "2"}, Blocks: kernels.Linear(64)}}
	assert.Equal(t, `Kernel="k.cu" Plan={Blocks=[{"x":64,"y":1,"z":1}] Set={"a":"2","n":"1"} Threads=5}`, canonicalFields(reflect.ValueOf(r)))
}
