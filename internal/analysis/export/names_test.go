package export

import (
	"slices"
	"testing"

	"phased/internal/analysis/digest"
	"phased/word"
)

func TestFunctionsOfOneNameStayApartInPprof(t *testing.T) {
	var places digest.Places
	methods := word.NewTable()
	places.Reset(methods)
	for _, m := range []word.Method{
		{Function: "init", Path: "/a.so"},
		{Function: "init", Path: "/b.so"},
		{Function: "price", Path: "/a.so", Start: 0x10},
		{Function: "price", Path: "/a.so", Start: 0x20},
		{Function: "compiled", Start: 0x10},
		{Function: "compiled", Start: 0x20},
	} {
		places.Of(word.New(methods.Number(m), 0, false))
	}
	want := []string{"init [/a.so]", "init [/b.so]", "price", "price [0x20]", "compiled", "compiled"}
	if got := pprofNames(places.Functions); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
