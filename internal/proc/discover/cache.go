package discover

import (
	"maps"
	"sync"
	"time"

	"phased/internal/proc/stall"
)

// linkLifetime is how long a link's destination is cached, so that one lookup serves a whole scan.
const linkLifetime = 50 * time.Millisecond

// With more keys than this, results are kept for longer, so that a host that starts many programs costs no more for each pattern.
const keysPerLifetime = 10

// A limitedCache makes, and briefly caches, calls that a process or a file system could block forever.
// Each key has its own limiter, so a call that hangs blocks no others.
type limitedCache[K comparable, V any] struct {
	lifetime time.Duration // of a result

	mu      sync.Mutex
	results map[K]*result[V]
	swept   time.Time
}

type result[V any] struct {
	limiter stall.Limiter
	value   V
	at      time.Time
}

// get returns the cached result for key, or calls read. It returns the zero value if read stalls.
func (c *limitedCache[K, V]) get(key K, read func() V) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.swept) > time.Minute {
		maps.DeleteFunc(c.results, func(_ K, r *result[V]) bool { return !r.limiter.Stalled() })
		c.swept = time.Now()
	}
	if c.results == nil {
		c.results = map[K]*result[V]{}
	}
	if c.results[key] == nil {
		c.results[key] = new(result[V])
	}
	r := c.results[key]
	if time.Since(r.at) >= c.lifetime*time.Duration(1+len(c.results)/keysPerLifetime) {
		r.value, _ = stall.Call(&r.limiter, read, func(V) {})
		r.at = time.Now()
	}
	return r.value
}
