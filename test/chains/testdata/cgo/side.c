#define FRAME __attribute__((noinline))

void called(void);

static volatile int sink;

FRAME void own_spin(void) { for (int i = 0; i < 10000; i++) sink = i; }
FRAME void own_outer(void) { own_spin(), sink = 0; }
FRAME void own_caller(void) { called(), sink = 0; }

// Cgo names its stubs after these, so they are not marked.
void outer(void) { own_outer(); }
void caller(void) { own_caller(); }
