#!/bin/sh
# Prints the structs and constants of library/shared.h as Go, with the layout that the C compiler gives them.
set -eu
library=$(cd "$(dirname "$0")/library" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The names are spelled as in Go first, since cgo would make both `at` and `window_at` into At.
sed -E '/^#/d; s|//.*||; s/\b[A-Z_]{2,}\b/\L&/g; s/(_|\b)(us|gpu|jit|uuid)\b/\U\2/g; s/([a-z])_([a-z])/\1\U\2/g' "$library/shared.h" >shared.h
{
	cat <<-END
		package program
		// #include <stdint.h>
		// $(sed -n '/^struct dim3 {/,/}/p' "$library/driver.h" | tr -d '\n')
		// #include "shared.h"
		import "C"
		type dim3 C.struct_dim3
	END
	sed -nE 's/^struct (\w+) \{.*/type \1 C.struct_\1/p' shared.h
	tr '\n' ' ' <shared.h | grep -oE 'enum[^{]*\{[^}]*' | sed -E 's/.*\{//; s/=[^,]*//g; s/(\w+)[ ,]*/\1 = C.\1;/g' | sed '1s/^/const (/; $s/$/)/'
} >shared.go
go tool cgo -godefs -- -fsigned-char shared.go >out.go
sed '2s|.*|// The source is cgo/preload/library/shared.h; run make shared.|' out.go | gofmt
