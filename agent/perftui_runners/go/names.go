// This file is added to Go's package testing, so that a sub-benchmark has the same name in every process.
// hooks.py inserts the call to it. This file must compile with Go 1.18.
package testing

import (
	"runtime"
	"strconv"
	"strings"
	"unsafe"
)

// A number counts as an address if it is this close to an object on the heap.
const perftuiHeapReach = 1 << 32

// perftuiStableName returns a name with "0x" in place of each address that fmt has printed into it.
// Go then numbers the names that have become equal.
func (b *B) perftuiStableName(name string) string {
	parts := strings.Split(name, "0x")
	for place, part := range parts[1:] {
		rest := strings.TrimLeft(part, "0123456789abcdef")
		if number, err := strconv.ParseUint(part[:len(part)-len(rest)], 16, 64); err == nil && b.perftuiIsAddress(number) {
			parts[place+1] = rest
		}
	}
	return strings.Join(parts, "0x")
}

// perftuiIsAddress returns whether a number points into the heap, or to the start of a function.
func (b *B) perftuiIsAddress(number uint64) bool {
	// With 32 bits, the heap lies among the numbers that are usual in names.
	heap := uint64(uintptr(unsafe.Pointer(b)))
	if heap > 2*perftuiHeapReach && number > heap-perftuiHeapReach && number < heap+perftuiHeapReach {
		return true
	}
	function := runtime.FuncForPC(uintptr(number))
	// The code itself starts at a round number.
	return function != nil && uint64(function.Entry()) == number && number%0x1000 != 0
}
