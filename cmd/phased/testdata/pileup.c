// Four workers compute and take a lock, beside as many sleeping threads as the argument says.
// The order "hold" keeps the lock from them, and any other lets them go on.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned sink;

APART void compute(void)
{
	for (int i = 0; i < 100000; i++)
		sink = sink * 3 + i;
}

APART void update_account(void)
{
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
}

APART int back_off(void) { return usleep(4000) + 1; }

APART void *work(void *unused)
{
	for (;; back_off()) {
		compute();
		update_account();
	}
}

APART void *stand_by(void *unused)
{
	for (;;)
		pause();
}

int main(int argc, char **argv)
{
	pthread_t thread;
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	for (int i = 0; i < 4 + atoi(argv[1]); i++)
		if (pthread_create(&thread, &small, i < atoi(argv[1]) ? stand_by : work, 0))
			return 1;
	char order[16];
	for (int held = 0; scanf("%15s", order) == 1; fflush(stdout)) {
		if (held)
			pthread_mutex_unlock(&lock);
		if ((held = !strcmp(order, "hold")))
			pthread_mutex_lock(&lock);
		puts("ok");
	}
}
