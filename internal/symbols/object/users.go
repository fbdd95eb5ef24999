package object

import "phased/internal/proc/stall"

// Hold counts a user of the file, who is known by the guard of its target.
func (f *File) Hold(guard *stall.Limiter) {
	if f.users == nil {
		f.users = map[*stall.Limiter]int{}
	}
	f.users[guard]++
}

// Use makes reads go through a user's guard, so that a target waits only for its own.
func (f *File) Use(guard *stall.Limiter) {
	f.own.setGuard(guard)
	f.debug.setGuard(guard)
}

// Release undoes [File.Hold]. Once the file has no users it is closed, since it may be deleted or
// unmounted. The cache keeps its indexes for the next process that maps it.
func (f *File) Release(guard *stall.Limiter) {
	if f.users[guard] > 1 {
		f.users[guard]--
		return
	}
	delete(f.users, guard)
	for other := range f.users {
		f.Use(other)
		return
	}
	if f.spoiled() {
		f.close()
	}
	f.own.close()
	f.debug.close()
}
