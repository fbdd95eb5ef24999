// The phase, visit or range that is chosen.
import { at, type Phase, type Profile, type Slice } from "./data.ts";
import { number, type Range, range } from "./state.ts";
import { stretch } from "./sums.ts";

export interface Choice {
  phase?: Phase;
  /** An index of the profile's visits. */
  visit?: number;
  /** Undefined for a whole phase. */
  range?: Range;
  slices: Slice[];
  has: (visit: number) => boolean;
}

const indexes = new WeakMap<Profile, Map<number, Phase>>();

export function phaseOf(p: Profile, id: number): Phase {
  if (!indexes.has(p)) indexes.set(p, new Map(p.phases.map((phase) => [phase.id, phase])));
  return indexes.get(p)?.get(id) as Phase;
}

/** With nothing chosen, it is the longest phase. */
export function chosen(p: Profile): Choice {
  const visit = number("visit") - 1;
  const [id, start = 0, end = 0] = p.visits[visit] ?? [];
  if (id !== undefined) return { phase: phaseOf(p, id), visit, range: [start, end], slices: stretch(p, [start, end]).slices, has: (i) => i === visit };
  const phase = p.phases.find((each) => each.id === number("phase")) ?? p.phases[0];
  const wanted = range("range", p.seconds);
  if (phase && !wanted) return { phase, slices: p.slices.filter((s) => s.phase === phase.id), has: (i) => at(p.visits, i)[0] === phase.id };
  const { from, to, slices } = stretch(p, wanted ?? [0, p.seconds]);
  return { range: [from, to], slices, has: (i) => at(p.visits, i)[1] < to && at(p.visits, i)[2] > from };
}
