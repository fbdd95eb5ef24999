// Has a thread wait in each way, in a function named after it, until standard input ends.
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, pool = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t work = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static int ends[2], sockets[2];
static pthread_t first;
static char buffer[8], *file;

#define WAIT(name, call) \
	__attribute__((noipa)) void *name(void *unused) { call; return unused; }

WAIT(in_mutex, pthread_mutex_lock(&held))
WAIT(in_rwlock, pthread_rwlock_rdlock(&written))
WAIT(in_semaphore, sem_wait(&semaphore))
WAIT(in_flock, flock(open(file, O_RDONLY), LOCK_EX))
WAIT(in_condition, pthread_mutex_lock(&pool); pthread_cond_wait(&work, &pool))
WAIT(in_epoll, struct epoll_event event; epoll_wait(epoll_create1(0), &event, 1, -1))
WAIT(in_poll, poll(&(struct pollfd){ends[0], POLLIN}, 1, -1))
WAIT(in_eventfd, (void)!read(eventfd(0, 0), buffer, 8))
WAIT(in_pipe, (void)!read(ends[0], buffer, 1))
WAIT(in_socket, recv(sockets[0], buffer, 1, 0))
WAIT(in_sleep, sleep(1000))
WAIT(in_empty_poll, poll(0, 0, 1000000))
WAIT(in_wait, wait(0))
WAIT(in_join, pthread_join(first, 0))
WAIT(in_deep_frame, volatile char large[20000]; large[0] = 0; sleep(1000 + large[0]))

int main(int argc, char **argv)
{
	void *(*waits[])(void *) = {in_mutex, in_rwlock, in_semaphore, in_flock, in_condition, in_epoll, in_poll, in_eventfd,
				    in_pipe, in_socket, in_sleep, in_empty_poll, in_wait, in_join, in_deep_frame};
	if (!fork())
		return getchar() < 0;
	if (pipe(ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) || sem_init(&semaphore, 0, 0) ||
	    flock(open(file = argv[0], O_RDONLY), LOCK_EX))
		return 1;
	pthread_mutex_lock(&held);
	pthread_rwlock_wrlock(&written);
	pthread_t other;
	for (unsigned i = 0; i < sizeof waits / sizeof *waits; i++)
		pthread_create(i ? &other : &first, 0, waits[i], 0);
	puts("ready");
	fflush(stdout);
	getchar();
}
