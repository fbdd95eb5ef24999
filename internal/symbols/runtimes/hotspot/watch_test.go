package hotspot

import (
	"testing"
	"time"
)

type flatMemory []byte

func (m flatMemory) ReadData(address uint64, buf []byte) bool {
	return address < uint64(len(m)) && copy(buf, m[address:]) == len(buf)
}

func TestNamesExpireOnlyIfAnAgentCouldChangeThem(t *testing.T) {
	const count, flag, unreadable = 0x10000, 0x10001, 0x20000
	for name, test := range map[string]struct {
		canMiss        uint64
		count, flag    byte
		wantGeneration int
	}{
		"no agent":           {flag, 0, 0, 0},
		"a class unloaded":   {flag, 1, 0, 1},
		"an agent":           {flag, 0, 1, 1},
		"a VM with no flag":  {0, 0, 0, 1},
		"an unreadable flag": {unreadable, 0, 0, 1},
	} {
		w := watch{spans: []span{{count, 1}}, seen: []byte{0}, canMiss: test.canMiss, renewedAt: -time.Minute}
		if w.look(append(make(flatMemory, count), test.count, test.flag), 0); w.generation != test.wantGeneration {
			t.Errorf("%s: the generation is %d", name, w.generation)
		}
	}
}
