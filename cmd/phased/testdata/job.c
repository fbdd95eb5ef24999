// A job of four steps with fixed work, and a wait. Usage: job ROUNDS CHANGE PERCENT
// CHANGE makes it slower by PERCENT of a step: "more" sorts more, "call" has the sort step check its result,
// "wait" waits longer, and "step" adds a step. Anything else changes nothing.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STEP __attribute__((noinline))
#ifndef SCALE
#define SCALE 1
#endif
enum { N = 2000, UNITS = 3000 * SCALE, WAIT_MS = 800 * SCALE };

static int numbers[N], sorted[N];
static char text[N * 12];
static volatile double sink;

STEP void format(int units) {
	while (units--)
		for (int i = 0, at = 0; i < N; i++) at += sprintf(text + at, "%d ", numbers[i]), sink = strtol(text, 0, 10);
}

static int compare(const void *a, const void *b) { return *(int *)a - *(int *)b; }

STEP void sort_once(void) {
	for (int i = 0; i < N; i++) sorted[i] = rand() % 1000000;
	qsort(sorted, N, sizeof *sorted, compare);
	sink = sorted[0];
}

STEP void check_order(int units) {
	while (units--) sort_once();
	sink = 0;
}

STEP void sort(int units, int checks) {
	for (int i = 0; i < units; i++) {
		sort_once();
		check_order((i + 1) * checks / units - i * checks / units);
	}
}

STEP void fetch(int ms) {
	usleep(1000 * ms);
	sink = 0;
}

STEP void simulate(int units) {
	while (units--)
		for (int i = 0; i < 6 * N; i++) sink = sin(i) * exp(-i / 1e4);
}

STEP void checksum(int units) {
	for (unsigned hash = 0; units--; sink = hash)
		for (int i = 0; i < 80 * N; i++) hash = (hash ^ text[i % N]) * 16777619;
}

STEP void audit(int units) {
	for (unsigned x = 1; units--; sink = x)
		for (int i = 0; i < 60 * N; i++) x ^= x << 13, x ^= x >> 17, x ^= x << 5;
}

int main(int argc, char **argv) {
	int rounds = atoi(argv[1]), units = UNITS / rounds, ms = WAIT_MS / rounds;
#define EXTRA(change, amount) (strcmp(argv[2], change) ? 0 : amount * atoi(argv[3]) / 100)
	for (int i = 0; i < N; i++) numbers[i] = rand();
	while (rounds--) {
		format(units);
		sort(units + EXTRA("more", units), EXTRA("call", units));
		fetch(ms + EXTRA("wait", ms));
		simulate(units);
		audit(EXTRA("step", units));
		checksum(units);
	}
}
