// Needs no C library, so that it builds for any architecture.
volatile int sink;

static void hidden(void) { for (int i = 0; i < 9; i++) sink += i; }
void visible(void) { if (sink) hidden(); }
void __visible_alias(void) __attribute__((alias("visible")));
void _start(void) { visible(); }
