// A target for the tests. It reads orders, one a line, and answers "ok" to each. Its workers all
// run the job that was named last. Built with -DPLUGIN=name, it is a library with one function.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned sink;

#define JOB(name, mask)                                   \
	__attribute__((noinline)) void name(void)         \
	{                                                 \
		for (unsigned i = 0; i < 20000; i++)      \
			if (i & (mask))                   \
				sink += i;                \
	}

#ifdef PLUGIN
JOB(PLUGIN, 4)
void (*plugin)(void) = PLUGIN;
#else
JOB(alpha, 1)
JOB(beta, 2)
JOB(gamma_, 8)

static void rest(void) { usleep(20000); }

static long microseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void (*volatile inner)(void) = alpha;
static char program[400];

static void *two_milliseconds(void *unused)
{
	for (long start = microseconds(); microseconds() - start < 2000;)
		inner();
	return unused;
}

static void in_threads(void)
{
	pthread_t thread;
	pthread_create(&thread, 0, two_milliseconds, 0);
	pthread_join(thread, 0);
}

static void in_children(void)
{
	if (!fork())
		_exit(two_milliseconds(0) != 0);
	wait(0);
}

static void in_programs(void)
{
	if (!fork())
		_exit(execl(program, program, "--briefly", (char *)0));
	wait(0);
}

static volatile unsigned rest_us = 38000;

static void lightly(void)
{
	two_milliseconds(0);
	if (rest_us)
		usleep(rest_us);
}

static void in_kernel(void)
{
	static char buffer[1 << 20];
	static int zero;
	if (!zero)
		zero = open("/dev/zero", O_RDONLY);
	sink += read(zero, buffer, sizeof buffer);
}

static void (*volatile job)(void) = rest;
static pthread_rwlock_t unloading = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void *work(void *own)
{
	for (;;) {
		pthread_rwlock_rdlock(&unloading);
		(own ? (void (*)(void))own : job)();
		pthread_rwlock_unlock(&unloading);
	}
}

static void *wait_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void (*find(const char *name))(void)
{
	static const struct {
		const char *name;
		void (*job)(void);
	} jobs[] = {{"alpha", alpha},	    {"beta", beta},	       {"gamma", gamma_},     {"rest", rest},
		    {"threads", in_threads}, {"children", in_children}, {"kernel", in_kernel}, {"lightly", lightly}};
	for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
		if (!strcmp(name, jobs[i].name))
			return jobs[i].job;
	exit(3);
}

static void load(const char *path)
{
	static void *library;
	pthread_rwlock_wrlock(&unloading);
	if (library)
		dlclose(library);
	if (!(library = dlopen(path, RTLD_NOW)))
		exit(4);
	job = *(void (**)(void))dlsym(library, "plugin");
	pthread_rwlock_unlock(&unloading);
}

// Writes machine code, always at the same address, and makes it the job.
static void generate(const char *hex)
{
	static unsigned char *code;
	if (!code)
		code = mmap((void *)0x70000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	pthread_rwlock_wrlock(&unloading);
	for (int i = 0; sscanf(hex + 2 * i, "%2hhx", code + i) == 1;)
		i++;
	job = (void (*)(void))code;
	pthread_rwlock_unlock(&unloading);
}

// Gives a pid to a new child that belongs to nobody, after killing the child that had it.
static void give_pid(pid_t pid, void (*own)(void))
{
	static pid_t holder;
	if (holder && !kill(holder, SIGKILL))
		waitpid(holder, 0, 0);
	struct clone_args how = {.exit_signal = SIGCHLD, .set_tid = (unsigned long)&pid, .set_tid_size = 1};
	if ((holder = syscall(SYS_clone3, &how, sizeof how)) < 0)
		exit(6);
	if (holder)
		return;
	if (setgid(65534) || setuid(65534) || prctl(PR_SET_DUMPABLE, 1))
		exit(7);
	for (puts("ok");;)
		own();
}

static void *obey(void *unused)
{
	char line[512], order[32], first[400], second[32];
	pthread_t thread;
	while (fgets(line, sizeof line, stdin)) {
		*first = *second = 0;
		sscanf(line, "%31s %399s %31s", order, first, second);
		if (!strcmp(order, "job")) { // job NAME [INNER]
			inner = *second ? find(second) : inner;
			job = find(first);
		} else if (!strcmp(order, "worker")) { // worker [THREAD-NAME JOB]
			pthread_create(&thread, 0, work, *second ? find(second) : 0);
			if (*first)
				pthread_setname_np(thread, first);
		} else if (!strcmp(order, "sleepers")) {
			pthread_attr_t small;
			pthread_attr_init(&small);
			pthread_attr_setstacksize(&small, 1 << 16);
			for (int i = atoi(first); i > 0; i--)
				pthread_create(&thread, &small, wait_for_ever, 0);
		} else if (!strcmp(order, "fork")) { // fork JOB
			if (!fork())
				for (void (*own)(void) = find(first);;)
					own();
		} else if (!strcmp(order, "load")) {
			load(first);
		} else if (!strcmp(order, "map")) { // privately, since a shared /dev/zero is plain memory
			if (mmap(0, 4096, PROT_READ, MAP_PRIVATE, open(first, O_RDONLY), 0) == MAP_FAILED)
				exit(5);
		} else if (!strcmp(order, "jit")) {
			generate(first);
		} else if (!strcmp(order, "pause")) { // pause MICROSECONDS: between the turns of the job "lightly"
			rest_us = atoi(first);
		} else if (!strcmp(order, "build")) { // build PROGRAM: the job is to run it over and over
			strcpy(program, first);
			job = in_programs;
		} else if (!strcmp(order, "pid")) { // pid NUMBER JOB
			give_pid(atoi(first), find(second));
			continue; // the child answers
		} else if (!strcmp(order, "exec")) {
			execl(first, first, "--answer", (char *)0);
		} else if (!strcmp(order, "leave")) { // the first thread exits, and another takes the orders
			pthread_create(&thread, 0, obey, 0);
			puts("ok");
			pthread_exit(0);
		} else if (!strcmp(order, "exit")) {
			puts("ok");
			exit(0);
		}
		puts("ok");
	}
	exit(unused != 0);
}

int main(int count, char **arguments)
{
	setvbuf(stdout, 0, _IONBF, 0);
	setvbuf(stdin, 0, _IONBF, 0);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (count > 1 && !strcmp(arguments[1], "--answer"))
		puts("ok");
	if (count > 1 && !strcmp(arguments[1], "--briefly"))
		return two_milliseconds(0) || two_milliseconds(0);
	obey(0);
}
#endif
