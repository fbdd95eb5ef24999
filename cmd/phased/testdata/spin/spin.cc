namespace shop {
template <class T> struct Cart {
	volatile T sum;
	__attribute__((noinline)) void total(const char *)
	{
		for (T i = 0;; i++)
			if (i & 1)
				sum = sum + i;
	}
};
}

int main() { shop::Cart<unsigned>().total(""); }
