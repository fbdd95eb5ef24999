namespace shop {
template <class T> struct Cart {
  T total(T a, const char *) { return a; }
};
}

int main() {
  try {
    return shop::Cart<int>().total(0, "");
  } catch (...) {
    return 1;
  }
}
