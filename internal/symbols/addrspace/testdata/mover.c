// Moves a page of its code to other memory at the same address, and says where its function is.
// Then it writes other code over that page, once it has read a line.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 64 << 10 }; // the largest there is

__attribute__((section("hot"), aligned(PAGE))) void moved(void) { __asm__ volatile(".skip 65536"); }

int main(int argc, char **argv) {
  static char copy[PAGE];
  int fd = -1, flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;
  if (strcmp(argv[1], "anonymous") != 0) {
    fd = strcmp(argv[1], "memfd") == 0 ? memfd_create("text", 0) : mkstemp(argv[1]);
    flags = MAP_FIXED | MAP_PRIVATE;
    if (ftruncate(fd, PAGE) != 0) return 1;
  }
  memcpy(copy, moved, PAGE);
  if (mmap(moved, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, flags, fd, 0) == MAP_FAILED) return 1;
  memcpy(moved, copy, PAGE);
  for (;;) {
    printf("%lu\n", (unsigned long)moved);
    fflush(stdout);
    if (getchar() == EOF) return 0;
    memset(moved, 0x90, 64);
  }
}
