package choose
import "testing"
func TestX(t *testing.T){ Load(Options{},"/tmp/many1") }
