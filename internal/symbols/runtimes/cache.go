package runtimes

// cacheSize is how many entries a cache keeps at least. It keeps twice as many at most.
const cacheSize = 1 << 14

// A Cache is a map that forgets the entries that have not been used for longest. The zero value is empty.
type Cache[K comparable, V any] struct{ recent, older map[K]V }

// Get returns the value for a key, if it has one.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	value, ok := c.recent[key]
	if !ok {
		if value, ok = c.older[key]; ok {
			c.Put(key, value)
		}
	}
	return value, ok
}

// Put sets the value for a key.
func (c *Cache[K, V]) Put(key K, value V) {
	if c.recent == nil || len(c.recent) >= cacheSize {
		c.recent, c.older = map[K]V{}, c.recent
	}
	c.recent[key] = value
}
