package profile

import (
	"fmt"
	"testing"
)

func TestBusiestThreads(t *testing.T) {
	weights := map[Thread]int{
		{"io-1", "db"}: 3, {"io-12", "db"}: 5, {"io-1", "proxy"}: 4, {"flush2", "db"}: 4, {"timer", "db"}: 1, {"", "db"}: 3,
	}
	if got := fmt.Sprint(BusiestThreads(weights, 3)); got != "[{{io-* db} 0.4} {{flush2 db} 0.2} {{io-1 proxy} 0.2}]" {
		t.Errorf("got %s", got)
	}
}
