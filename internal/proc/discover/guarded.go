package discover

import (
	"maps"
	"sync"
	"time"

	"phased/internal/proc/stall"
)

// linkLifetime is how long a link is taken not to have moved, so that one look serves a whole scan.
const linkLifetime = 50 * time.Millisecond

// guarded makes the calls that a process or a file system could hold up for ever. Each key has a
// guard of its own, so that one call that hangs stops no others.
type guarded[K comparable, V any] struct {
	lifetime time.Duration // of a result

	mu      sync.Mutex
	results map[K]*result[V]
	swept   time.Time
}

type result[V any] struct {
	guard stall.Limiter
	value V
	at    time.Time
}

// get returns what read does or did a moment ago, or the zero value if it does not answer.
func (g *guarded[K, V]) get(key K, read func() V) V {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.swept) > time.Minute {
		maps.DeleteFunc(g.results, func(_ K, r *result[V]) bool { return !r.guard.Stalled() })
		g.swept = time.Now()
	}
	if g.results == nil {
		g.results = map[K]*result[V]{}
	}
	if g.results[key] == nil {
		g.results[key] = new(result[V])
	}
	r := g.results[key]
	if time.Since(r.at) >= g.lifetime {
		r.value, _ = stall.Call(&r.guard, read, func(V) {})
		r.at = time.Now()
	}
	return r.value
}
