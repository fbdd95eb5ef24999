// Prints its pid and the addresses of some code, then waits for the end of its input.
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

void small(void) {}
void large(void) { __asm__(".fill 40000"); }

static void *wait_for_end(void *unused) {
  getchar();
  _exit(0);
}

int main(int argc, char **argv) {
  char *jit = mmap(0, 1 << 16, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  sprintf(jit, "code");
  pthread_t thread;
  pthread_create(&thread, 0, wait_for_end, 0);
  printf("%d %p %p %p\n", getpid(), small, large, jit);
  fflush(stdout);
  if (argc > 1) pthread_exit(0); // leave the other thread to run alone
  pthread_join(thread, 0);
}
