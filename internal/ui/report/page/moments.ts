// The functions over time, and the similarity of every two moments. Both follow the zoom.
import { bands } from "./charts.ts";
import { at, type CallTree, type Profile } from "./data.ts";
import { byID, percent, seconds, themed } from "./dom.ts";
import { follow } from "./state.ts";
import { columns, heaviest, type Stretch, stretch, sum } from "./sums.ts";
import { timeAxis, zoomOf } from "./timeline.ts";

const hotFunctions = 20;
const samplesInColumn = 25; // fewer would show noise

interface Moment extends Stretch {
  time: number;
  /** Of that CPU time, by function. */
  shares: Float32Array;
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
  return columns(p, zoomOf(p), Math.min(most, samples / samplesInColumn)).map((column) => {
    const shares = new Float32Array(tree.frames.length);
    let time = 0;
    for (const { stacks } of column.slices) for (let i = 1; i < stacks.length; i += 2) time += at(stacks, i);
    for (const { stacks } of column.slices) {
      for (let i = 0; i < stacks.length; i += 2) {
        const frame = at(running, at(stacks, i));
        shares[frame] = (shares[frame] ?? 0) + at(stacks, i + 1) / (time || 1);
      }
    }
    return { ...column, time, shares };
  });
}

/** Returns a scale from the background to a strong colour, on which lightness alone tells. */
function shades(): (share: number) => string {
  const [from, to] = [Number(themed("cold")), Number(themed("hot"))];
  return (share) => `hsl(215 ${Math.round(20 + 60 * share)}% ${Math.round(from + (to - from) * share)}%)`;
}

function drawFunctions(p: Profile, tree: CallTree, all: Moment[]): void {
  const shade = shades();
  const timeOf = (frame: number): number => sum(all, (m) => (m.shares[frame] ?? 0) * m.time);
  const hot = heaviest(new Map(tree.frames.map((_, frame) => [frame, timeOf(frame)])))
    .filter(([, time]) => time > 0)
    .slice(0, hotFunctions);
  const rows = hot.map(([frame]) => ({ name: at(tree.frames, frame).name, shares: all.map((m) => m.shares[frame] ?? 0) }));
  const onset = ({ shares }: { shares: number[] }): number => shares.findIndex((share) => 2 * share >= Math.max(...shares));
  const sorted = rows.map((row) => ({ ...row, onset: onset(row) })).sort((a, b) => a.onset - b.onset);
  const tip = (time: number, i: number): string | undefined => {
    const share = sorted[i]?.shares[all.findIndex((m) => time < m.to)];
    return share === undefined ? undefined : `${sorted[i]?.name}\n${percent(share)} of the time at ${seconds(time)}`;
  };
  const spans = sorted.map((row) => all.map(({ from, to }, i) => ({ from, to, colour: shade(Math.sqrt(at(row.shares, i))) })));
  bands("heat", { ...timeAxis(p), label: "seconds", tip }, spans, { height: 16 * Math.max(1, rows.length), labels: sorted.map((row) => row.name) });
}

function inCommon(a: Moment, b: Moment): number {
  let common = 0;
  for (let frame = 0; frame < a.shares.length; frame++) {
    const share = a.shares[frame];
    if (share) common += Math.min(share, b.shares[frame] ?? 0);
  }
  return common;
}

function drawSimilarity(p: Profile, all: Moment[]): void {
  const shade = shades();
  const x = timeAxis(p);
  const [from, to] = x.range;
  const matrix = all.map((a, i) => all.slice(0, i + 1).map((b) => inCommon(a, b)));
  const of = (i: number, j: number): number => matrix[Math.max(i, j)]?.[Math.min(i, j)] ?? 0;
  const momentAt = (time: number): number => all.findIndex((m) => time < m.to);
  // Moments differ in length, and rows do not.
  const times = Array.from({ length: 2 * all.length }, (_, row) => from + ((row + 0.5) * (to - from)) / (2 * all.length));
  const rows = times.map(momentAt).map((i) => all.map((m, j) => ({ from: m.from, to: m.to, colour: shade(of(i, j)) })));
  const tip = (time: number, row: number): string =>
    `${seconds(time)} and ${seconds(times[row] ?? to)}\n${percent(of(momentAt(time), momentAt(times[row] ?? to)))} of their time in common`;
  bands("matrix", { ...x, label: "seconds", tip }, rows, { height: Math.min(420, byID("matrix").clientWidth - 70) });
}

export function showMoments(p: Profile, tree: CallTree): void {
  const running = runningFunctions(tree);
  follow(["zoom"], () => {
    drawFunctions(p, tree, moments(p, tree, running, byID("heat").clientWidth / 4));
    drawSimilarity(p, moments(p, tree, running, 70));
  });
}
