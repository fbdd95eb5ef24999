package output

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"phased/event"
)

const maxClients = 1024

// A StatusFunc answers a client. Function is the glob that it has asked about, or empty.
type StatusFunc func(function string) event.Report

// A Socket sends events to each client of a Unix socket, starting with the present state.
type Socket struct {
	listener *net.UnixListener
	status   StatusFunc

	mu      sync.Mutex
	clients map[*net.UnixConn]*Queue
	present Present
	replay  []*event.Event // the present's events, which clients share; nil once it has changed
	closed  bool
}

// Listen makes a socket that only its owner can connect to, replacing one that nobody listens on. It
// answers clients' requests by calling status, from other goroutines.
func Listen(path string, status StatusFunc) (*Socket, error) {
	if err := preparePath(path); err != nil {
		return nil, err
	}
	// The file takes its mode from the socket, so there is no moment at which others can connect.
	private := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) (err error) {
		return errors.Join(socket.Control(func(fd uintptr) { err = unix.Fchmod(int(fd), 0o600) }), err)
	}}
	listener, err := private.Listen(context.Background(), "unix", path)
	if err != nil {
		return nil, fmt.Errorf("%w: give a socket in a folder that exists and that you can write to", err)
	}
	s := &Socket{listener: listener.(*net.UnixListener), clients: map[*net.UnixConn]*Queue{}, present: Present{}, status: status}
	go s.accept()
	return s, nil
}

func preparePath(path string) error {
	const longest = len(unix.RawSockaddrUnix{}.Path) - 1
	info, err := os.Lstat(path)
	switch {
	case len(path) > longest:
		return fmt.Errorf("the socket's path has %d bytes: choose one of %d at most", len(path), longest)
	case path[0] == '@':
		return fmt.Errorf("%s would be an abstract socket, which any user can read: give a path", path)
	case err != nil:
		return nil
	case info.Mode()&fs.ModeSocket == 0:
		return fmt.Errorf("%s exists and is not a socket: choose another path", path)
	}
	other, err := net.Dial("unix", path)
	if errors.Is(err, unix.ECONNREFUSED) {
		return os.Remove(path)
	}
	if err == nil {
		_ = other.Close()
	}
	return fmt.Errorf("another program is listening on %s: stop it, or choose another path", path)
}

func (s *Socket) accept() {
	for {
		conn, err := s.listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, for now
			time.Sleep(100 * time.Millisecond)
		} else if !s.admit(conn) {
			_ = conn.Close()
		}
	}
}

func (s *Socket) admit(conn *net.UnixConn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropDisconnected()
	if s.closed || len(s.clients) == maxClients {
		return false
	}
	queue := NewQueue(NewStream(conn, JSON), func(error) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.clients, conn)
		_ = conn.Close()
		return false
	})
	s.clients[conn] = queue
	go s.answer(conn, queue)
	if s.replay == nil {
		s.replay = s.present.Events()
	}
	for _, e := range s.replay {
		queue.Send(e)
	}
	return true
}

// answer serves a client's requests. Most clients make none.
func (s *Socket) answer(conn *net.UnixConn, queue *Queue) {
	const minInterval = 50 * time.Millisecond // so that no client can keep the sampling loop busy
	lines := bufio.NewScanner(conn)
	lines.Buffer(make([]byte, 64), 1024)
	for lines.Scan() {
		if request, function, _ := strings.Cut(strings.TrimSpace(lines.Text()), " "); strings.EqualFold(request+"\n", event.StatusRequest) {
			queue.Send(&event.Event{Common: event.Common{Kind: event.Status, Time: event.Time{Time: time.Now()}}, Report: s.status(function)})
			time.Sleep(minInterval)
		}
	}
}

// dropDisconnected frees the clients that disconnected while there was nothing to send them. The end of a
// client's input does not show that, since a client may close only its sending half.
func (s *Socket) dropDisconnected() {
	for conn, queue := range s.clients {
		if hungUp(conn, 0) {
			delete(s.clients, conn)
			_ = conn.Close()
			queue.Close(time.Time{})
		}
	}
}

// Send queues an event for every client. It never blocks.
func (s *Socket) Send(e *event.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.present.Note(e)
	s.replay = nil
	for _, queue := range s.clients {
		queue.Send(e)
	}
}

// Close removes the socket, and gives its clients until the deadline to read what is queued.
func (s *Socket) Close(deadline time.Time) {
	_ = s.listener.Close()
	s.mu.Lock()
	s.closed = true
	clients := maps.Clone(s.clients)
	s.mu.Unlock()
	for conn, queue := range clients {
		queue.Close(deadline)
		_ = conn.Close()
	}
}

// hungUp reports whether the reader of a pipe or a socket has closed it. A timeout of -1 waits until it has.
func hungUp(file syscall.Conn, timeoutMS int) (gone bool) {
	raw, err := file.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		watched := []unix.PollFd{{Fd: int32(fd)}}
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Poll(watched, timeoutMS)
		}
		gone = watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
	})
	return gone
}
