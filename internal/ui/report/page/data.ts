// What the Go code puts in the page. Times are in seconds, and weights in microseconds.

/** Nodes of the call tree and their weights, in turn. */
export type Stacks = number[];

export type Origin = "native" | "kernel" | "script" | "unknown";

export interface CallTree {
  frames: { name: string; object: string; origin: Origin }[];
  /** Of each node. Node 0 is the root, and each other comes after its parent. */
  parents: number[];
  frameOf: number[];
}

export interface Wait {
  kind: string;
  function: string;
  threads: number;
}

export interface Thread {
  name: string;
  process: string;
  share: number;
}

export interface Phase {
  id: number;
  label: string;
  colour: string;
  seconds: number;
  visits: number;
  stacks: Stacks;
  resources?: string;
  /** Only the longest phases have these. */
  threads?: Thread[];
  waits?: Wait[];
  loops?: string;
}

/** A stretch of time within one phase, or none. It begins where the one before it ends. */
export interface Slice {
  end: number;
  phase: number;
  samples: number;
  cpu: number;
  stacks: Stacks;
  /** Indexes of the profile's threads, and their weights, in turn. */
  threads: number[];
  /** A node, an index of the profile's places and a weight, in turn. */
  waits: number[];
  looked: number;
}

export interface Profile {
  seconds: number;
  start?: string;
  /** The longest first. */
  phases: Phase[];
  visits: [phase: number, start: number, end: number][];
  slices: Slice[];
  threads: Thread[];
  places: Wait[];
  steady: number[];
  gaps: { start: number; end: number; reason: string }[];
  study?: Study;
}

export interface Strip {
  threshold: number;
  decisions: string;
}

export interface Model {
  series: { chunk_size: number; similarity: number[]; at_mean: Strip; by_threshold: Strip[] | null }[];
  adjacent_correlation: number[];
  changes: number[];
}

export interface Study {
  words: number;
  chunk_sizes: number[];
  weighted: Model;
  unweighted: Model;
  model_correlation: number[];
  consensus: { support: number[] };
}

/** The phases of two runs that do the same work. */
export interface Group {
  label: string;
  a: Stacks;
  b: Stacks;
}

export interface Data {
  tree: CallTree;
  profile?: Profile;
  groups?: Group[];
}

/** Unpacks the data, which is gzip in base 64. */
export async function load(text: string): Promise<Data> {
  const bytes = Uint8Array.fromBase64(text);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Returns an element that is known to exist. */
export function at<T>(list: ArrayLike<T>, index: number): T {
  return list[index] as T;
}
