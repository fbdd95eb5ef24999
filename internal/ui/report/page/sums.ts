// Sums up the slices of a stretch of time.
import { at, type CallTree, type Profile, type Slice, type Stacks } from "./data.ts";
import type { Range } from "./state.ts";

/** Slices in a row, and the time that they cover. */
export interface Stretch {
  from: number;
  to: number;
  slices: Slice[];
}

/** Returns the slices whose middles are in a range or, if it is narrower than any, the one that it is in. */
export function stretch({ slices }: Profile, [from, to]: Range): Stretch {
  const start = (i: number): number => slices[i - 1]?.end ?? 0;
  const before = (time: number): number => slices.findLastIndex((s, i) => (start(i) + s.end) / 2 < time) + 1;
  let [first, end] = [before(from), before(to)];
  if (first === end) {
    first = Math.max(
      0,
      slices.findIndex((s) => s.end >= (from + to) / 2),
    );
    end = first + 1;
  }
  return { from: start(first), to: start(end), slices: slices.slice(first, end) };
}

/** Divides a range into at most so many columns of about equal length. */
export function columns({ slices }: Profile, [from, to]: Range, most: number): Stretch[] {
  const all: Stretch[] = [];
  const width = (to - from) / Math.max(1, Math.floor(most));
  let [start, last] = [0, Number.NaN];
  for (const slice of slices) {
    if (slice.end > from && start < to) {
      const index = Math.floor((Math.min(Math.max((start + slice.end) / 2, from), to - width / 2) - from) / width);
      if (index !== last) all.push({ from: start, to: start, slices: [] });
      const column = at(all, all.length - 1);
      column.slices.push(slice);
      [column.to, last] = [slice.end, index];
    }
    start = slice.end;
  }
  return all;
}

export const sum = <T>(list: T[], of: (each: T) => number): number => list.reduce((total, each) => total + of(each), 0);

export function add(sums: Float64Array, index: number, amount: number): void {
  sums[index] = (sums[index] ?? 0) + amount;
}

/** Adds up lists in which each run of so many numbers ends with a weight. Key is given the list and where a run begins. */
export function weigh<Key>(lists: number[][], run: number, key: (list: number[], i: number) => Key): Map<Key, number> {
  const weights = new Map<Key, number>();
  for (const list of lists) {
    for (let i = 0; i < list.length; i += run) {
      const k = key(list, i);
      weights.set(k, (weights.get(k) ?? 0) + at(list, i + run - 1));
    }
  }
  return weights;
}

export const heaviest = <Key>(weights: Map<Key, number>): [Key, number][] => [...weights].sort((a, b) => b[1] - a[1]);

/** Returns the mean number of threads in each place that key names. */
export function waiting<Key>(slices: Slice[], key: (place: number) => Key): Map<Key, number> {
  const looked = sum(slices, (s) => s.looked);
  const times = weigh(
    slices.map((s) => s.waits),
    3,
    (list, i) => key(at(list, i + 1)),
  );
  return new Map([...times].map(([k, time]) => [k, time / Math.max(1, looked)]));
}

/** The weight of some stacks at each node of the call tree. */
export interface Weights {
  own: Float64Array;
  total: Float64Array;
  whole: number;
}

export function weightsOf({ parents }: CallTree, lists: Stacks[], run = 2): Weights {
  const own = new Float64Array(parents.length);
  for (const list of lists) for (let i = 0; i < list.length; i += run) add(own, at(list, i), at(list, i + run - 1));
  const total = own.slice();
  for (let node = parents.length - 1; node > 0; node--) add(total, at(parents, node), at(total, node));
  return { own, total, whole: at(total, 0) };
}

/** Returns the own weight of each frame that has any. */
export function ownByFrame({ frameOf }: CallTree, { own }: Weights): Map<number, number> {
  const frames = new Map<number, number>();
  own.forEach((weight, node) => {
    if (weight > 0 && node > 0) frames.set(at(frameOf, node), (frames.get(at(frameOf, node)) ?? 0) + weight);
  });
  return frames;
}

/** Returns the weight of the stacks that have a frame, once however it recurs. */
export function totalOf({ parents, frameOf }: CallTree, { total }: Weights, frame: number): number {
  let weight = 0;
  for (let node = frameOf.indexOf(frame); node > 0; node = frameOf.indexOf(frame, node + 1)) {
    let caller = at(parents, node);
    while (caller > 0 && frameOf[caller] !== frame) caller = at(parents, caller);
    if (caller === 0) weight += at(total, node);
  }
  return weight;
}
