// The functions over time, and the similarity of every two moments. Both follow the zoom.
import { bands } from "./charts.ts";
import { at, type CallTree, type Profile } from "./data.ts";
import { byID, percent, seconds, themed } from "./dom.ts";
import { follow } from "./state.ts";
import { add, columns, heaviest, type Stretch, stretch, sum } from "./sums.ts";
import { timeAxis, zoomOf } from "./timeline.ts";

const hotFunctions = 20;
const samplesInColumn = 25; // fewer would show noise

interface Moment extends Stretch {
  time: number;
  /** The functions that ran, and the share that each has of that CPU time. */
  frames: Int32Array;
  shares: Float64Array;
}

/** Returns the function that each node's time counts for: its own or, in the kernel, the one that entered it. */
function runningFunctions({ parents, frameOf, frames }: CallTree): number[] {
  const running: number[] = [];
  frameOf.forEach((frame, node) => {
    running.push(at(frames, frame).origin === "kernel" && at(parents, node) > 0 ? at(running, at(parents, node)) : frame);
  });
  return running;
}

function moments(p: Profile, tree: CallTree, running: number[], most: number): Moment[] {
  const samples = sum(stretch(p, zoomOf(p)).slices, (s) => s.samples);
  const times = new Float64Array(tree.frames.length);
  return columns(p, zoomOf(p), Math.min(most, samples / samplesInColumn)).map((column) => {
    const frames: number[] = [];
    let time = 0;
    for (const { stacks } of column.slices) {
      for (let i = 0; i < stacks.length; i += 2) {
        const frame = running[stacks[i] ?? 0] ?? 0;
        const weight = stacks[i + 1] ?? 0;
        if (weight > 0 && times[frame] === 0) frames.push(frame);
        add(times, frame, weight);
        time += weight;
      }
    }
    const shares = new Float64Array(frames.map((frame) => (times[frame] ?? 0) / time));
    times.fill(0);
    return { ...column, time, shares, frames: new Int32Array(frames) };
  });
}

/** Returns a scale from the background to a strong colour, on which lightness alone tells. */
function shades(): (share: number) => string {
  const [from, to] = [Number(themed("cold")), Number(themed("hot"))];
  return (share) => `hsl(215 ${Math.round(20 + 60 * share)}% ${Math.round(from + (to - from) * share)}%)`;
}

function drawFunctions(p: Profile, tree: CallTree, all: Moment[]): void {
  const shade = shades();
  const times = new Float64Array(tree.frames.length);
  for (const { frames, shares, time } of all) for (let i = 0; i < frames.length; i++) add(times, frames[i] ?? 0, (shares[i] ?? 0) * time);
  const hot = heaviest(new Map(times.entries()))
    .filter(([, time]) => time > 0)
    .slice(0, hotFunctions);
  const rows = hot.map(([frame]) => ({ name: at(tree.frames, frame).name, shares: all.map((m) => m.shares[m.frames.indexOf(frame)] ?? 0) }));
  const onset = ({ shares }: { shares: number[] }): number => {
    const most = Math.max(...shares);
    return shares.findIndex((share) => 2 * share >= most);
  };
  const sorted = rows.map((row) => ({ ...row, onset: onset(row) })).sort((a, b) => a.onset - b.onset);
  const tip = (time: number, i: number): string | undefined => {
    const share = sorted[i]?.shares[all.findIndex((m) => time < m.to)];
    return share === undefined ? undefined : `${sorted[i]?.name}\n${percent(share)} of the time at ${seconds(time)}`;
  };
  const spans = sorted.map((row) => all.map(({ from, to }, i) => ({ from, to, colour: shade(Math.sqrt(at(row.shares, i))) })));
  bands("heat", { ...timeAxis(p), label: "seconds", tip }, spans, { height: 16 * Math.max(1, rows.length), labels: sorted.map((row) => row.name) });
}

/** Returns the share of time that a moment has in common with another, whose shares are given by function. */
function inCommon({ frames, shares }: Moment, other: Float64Array): number {
  let twice = 0;
  for (let i = 0; i < frames.length; i++) {
    const a = shares[i] ?? 0;
    const b = other[frames[i] ?? 0] ?? 0;
    twice += a + b - Math.abs(a - b); // Math.min branches, and takes several times as long
  }
  return twice / 2;
}

function drawSimilarity(p: Profile, tree: CallTree, all: Moment[]): void {
  const shade = shades();
  const x = timeAxis(p);
  const [from, to] = x.range;
  const matrix = all.map(({ frames, shares }, i) => {
    const byFunction = new Float64Array(tree.frames.length);
    for (let j = 0; j < frames.length; j++) byFunction[frames[j] ?? 0] = shares[j] ?? 0;
    return all.slice(0, i + 1).map((earlier) => inCommon(earlier, byFunction));
  });
  const of = (i: number, j: number): number => matrix[Math.max(i, j)]?.[Math.min(i, j)] ?? 0;
  const momentAt = (time: number): number => all.findIndex((m) => time < m.to);
  // Moments differ in length, and rows do not.
  const times = Array.from({ length: 2 * all.length }, (_, row) => from + ((row + 0.5) * (to - from)) / (2 * all.length));
  const spans = all.map((_, i) => all.map((m, j) => ({ from: m.from, to: m.to, colour: shade(of(i, j)) })));
  const rows = times.map((time) => spans[momentAt(time)] ?? []);
  const tip = (time: number, row: number): string =>
    `${seconds(time)} and ${seconds(times[row] ?? to)}\n${percent(of(momentAt(time), momentAt(times[row] ?? to)))} of their time in common`;
  bands("matrix", { ...x, label: "seconds", tip }, rows, { height: Math.min(420, byID("matrix").clientWidth - 70) });
}

export function showMoments(p: Profile, tree: CallTree): void {
  const running = runningFunctions(tree);
  follow(["zoom"], () => {
    drawFunctions(p, tree, moments(p, tree, running, byID("heat").clientWidth / 4));
    drawSimilarity(p, tree, moments(p, tree, running, 70));
  });
}
