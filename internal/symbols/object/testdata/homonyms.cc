// Compiled twice, with and without SECOND.
#define KEEP __attribute__((noinline, noipa, used))
extern "C" [[noreturn]] __attribute__((cold)) void abort();
static volatile int sink;

extern "C" { KEEP static void helper() { sink = 1; } }

#ifndef SECOND
namespace shop {
KEEP int price(int x) { return x; }
KEEP int price(long x) { return x + 1; }
KEEP int priced(int x) { if (x == 7) abort(); return x + 2; }
struct Cart { int size(); int size() const; };
KEEP int Cart::size() { return 3; }
KEEP int Cart::size() const { return 4; }

template <class A, class B> struct Pair {};
template <class T> using Four = Pair<Pair<T, T>, Pair<T, T>>;
template <class Long, int N> KEEP int cut() { return N; }
}

int main() {
  using Long = shop::Four<shop::Four<shop::Four<int>>>;
  return shop::cut<Long, 1>() + shop::cut<Long, 2>();
}
#endif
