package word

import "testing"

func nth(n int) Method { return Method{Function: "f", Start: uint64(n)} }

func TestTableNumbersOnFirstSight(t *testing.T) {
	var table Table
	for i, n := range []int{0, 1, 0, 2, 1} {
		if got := table.Number(nth(n)); int(got) != n || table.Method(got) != nth(n) {
			t.Errorf("sight %d: number %d is %v, want %d", i, got, table.Method(got), n)
		}
	}
	if table.Method(3) != (Method{}) || table.Use(3, 0) {
		t.Error("number 3 is in use before it was given out")
	}
}

func TestTableDefine(t *testing.T) {
	table := NewTable()
	table.Define(9, nth(1))
	version := table.Version(9)
	if table.Define(9, nth(1)); !table.Use(9, version) || table.Number(nth(1)) != 9 {
		t.Error("repeating a definition changed it")
	}
	if table.Define(9, nth(2)); table.Use(9, version) || table.Number(nth(1)) == 9 {
		t.Error("the first method kept its number")
	}
}

func TestTableReusesTheLeastRecentlyUsed(t *testing.T) {
	table := NewTable()
	for n := range methodNumbers {
		table.Number(nth(n))
	}
	table.Number(nth(0))
	cached, stale := table.Version(2), table.Version(1)
	if got := table.Number(nth(-1)); got != 1 || table.Use(1, stale) {
		t.Fatalf("reused number %d, want 1 with a new version", got)
	}
	for n := range 2 * methodNumbers {
		if !table.Use(2, cached) {
			t.Fatalf("a number in use was taken away after %d new methods", n)
		}
		table.Number(nth(methodNumbers + n))
	}
	if len(table.numbers) != methodNumbers {
		t.Errorf("the table holds %d methods", len(table.numbers))
	}
}
