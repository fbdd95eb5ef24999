// The charts on the first screen, and the ways to zoom and choose in them.
import { type Axis, areas, bands, type Span } from "./charts.ts";
import { type Choice, chosen, phaseOf } from "./choice.ts";
import { at, type Profile } from "./data.ts";
import { byID, element, onKeys, seconds, themed } from "./dom.ts";
import { follow, go, type Range, range, unchosen } from "./state.ts";
import { columns, sum, waiting } from "./sums.ts";

export const zoomOf = (p: Profile): Range => range("zoom", p.seconds) ?? [0, p.seconds];

/** Returns the axis that all charts of time share. A drag zooms to a range, and chooses it. */
export const timeAxis = (p: Profile): Axis => ({
  range: zoomOf(p),
  zoom: (to) => go(to ? { ...unchosen, zoom: to, range: to } : { zoom: null }),
});

export function clock(p: Profile, time: number): string {
  return p.start ? `${seconds(time)} (${new Date(Date.parse(p.start) + 1000 * time).toISOString().slice(11, 19)} UTC)` : seconds(time);
}

function drawVisits(p: Profile, choice: Choice): void {
  const x = timeAxis(p);
  const visitAt = (time: number): number => p.visits.findIndex(([, start, end]) => start <= time && time < end);
  const spans = p.visits.map(([id, from, to], i): Span => {
    const { colour, label } = phaseOf(p, id);
    return { from, to, colour, text: `${id} ${label}`, faded: !choice.has(i) };
  });
  const tip = (time: number): string | undefined => {
    const [id, start, end] = p.visits[visitAt(time)] ?? [];
    return id === undefined ? "in no phase" : `phase ${id}: ${phaseOf(p, id).label}\n${clock(p, start ?? 0)} to ${seconds(end ?? 0)}`;
  };
  // A second click on a phase narrows the choice to that visit.
  const click = (time: number): void => {
    const visit = visitAt(time);
    const id = p.visits[visit]?.[0];
    if (id !== undefined) go(id === choice.phase?.id && choice.visit === undefined ? { ...unchosen, visit: visit + 1 } : { ...unchosen, phase: id });
    else go({ ...unchosen, range: [p.visits.findLast(([, , end]) => end <= time)?.[2] ?? 0, p.visits.find(([, start]) => start > time)?.[1] ?? p.seconds] });
  };
  bands("visits", { ...x, tip, click }, [spans], { height: 40, labels: ["phase"], apart: true });
}

function drawMarks(p: Profile): void {
  const x = timeAxis(p);
  const thin = (x.range[1] - x.range[0]) / 200;
  const marks = [
    ...p.steady.map((time) => ({ from: time, to: time + 10 * thin, colour: themed("steady"), text: "steady", tip: `steady from ${clock(p, time)}` })),
    ...p.gaps.map((gap) => ({ from: gap.start, to: Math.max(gap.end, gap.start + thin), colour: themed("gap"), text: "gap", tip: `gap: ${gap.reason}` })),
  ];
  byID("marks").hidden = marks.length === 0;
  const tip = (time: number): string | undefined => marks.findLast((mark) => mark.from <= time && time < mark.to)?.tip;
  if (marks.length > 0) bands("marks", { ...x, tip }, [marks], { height: 16, labels: [""] });
}

// Threads that wait for work are left out of the chart, since an idle pool would dwarf the rest.
const holdUps = ["lock", "disk", "network", "cpu", "child", "sleep", "other"];

function drawUse(p: Profile): void {
  const x = timeAxis(p);
  const all = columns(p, x.range, byID("cpu").clientWidth / 5);
  const positions = [...all.map((c) => c.from), all.at(-1)?.to ?? 0];
  const closed = (values: number[]): number[] => [...values, values.at(-1) ?? 0];
  const columnAt = (time: number): number => all.findIndex((c) => time < c.to);

  const cores = all.map((c) => sum(c.slices, (s) => s.cpu) / 1e6 / (c.to - c.from));
  const hasWaits = p.places.length > 0;
  const cpuTip = (time: number): string => `${cores[columnAt(time)]?.toFixed(2)} cores at ${clock(p, time)}`;
  areas(
    "cpu",
    { ...x, tip: cpuTip, ...(!hasWaits && { label: "seconds" }) },
    positions,
    [{ label: "CPU", colour: themed("cpu-use"), values: closed(cores) }],
    "cores",
  );

  if (!hasWaits) return;
  const byKind = all.map((c) => waiting(c.slices, (place) => at(p.places, place).kind));
  for (const [i, column] of all.entries()) {
    if (i > 0 && column.slices.every((s) => s.looked === 0)) byKind[i] = at(byKind, i - 1); // no look fell here
  }
  const kinds = holdUps.filter((kind) => p.places.some((place) => place.kind === kind));
  const piled = kinds.map((label, i) => ({
    label,
    colour: themed(label),
    values: closed(byKind.map((c) => sum(kinds.slice(0, i + 1), (kind) => c.get(kind) ?? 0))),
  }));
  const tip = (time: number): string => [...(byKind[columnAt(time)] ?? [])].map(([kind, threads]) => `${threads.toFixed(2)} threads on ${kind}`).join("\n");
  areas(
    "waits",
    { ...x, tip, label: "seconds" },
    positions,
    kinds.length > 0 ? piled.toReversed() : [{ label: "", colour: "", values: closed(all.map(() => 0)) }],
    "waiting",
  );
  byID("kinds").replaceChildren(...kinds.map((kind) => element("span", `key ${kind}`, kind)));
}

function listen(p: Profile): void {
  const rescale = (factor: number, shift: number) => (): void => {
    const [from, to] = zoomOf(p);
    const width = Math.min(p.seconds, Math.max(0.01, (to - from) * factor));
    const start = Math.max(0, Math.min(p.seconds - width, (from + to) / 2 + (shift - 0.5) * width));
    go({ zoom: width < p.seconds ? [start, start + width] : null });
  };
  const step = (by: number) => (): void => {
    const choice = chosen(p);
    const [from, to] = zoomOf(p);
    const visit = choice.visit === undefined ? p.visits.findIndex(([, , end], i) => end > from && choice.has(i)) : choice.visit + by;
    const [, start, end] = p.visits[visit] ?? [];
    if (start === undefined || end === undefined) return;
    go({ ...unchosen, visit: visit + 1, ...((end <= from || start >= to) && { zoom: [start, start + to - from] }) });
  };
  const buttons = {
    closer: rescale(0.5, 0),
    further: rescale(2, 0),
    earlier: rescale(1, -0.5),
    later: rescale(1, 0.5),
    whole: () => go({ zoom: null }),
    previous: step(-1),
    next: step(1),
  };
  for (const [id, press] of Object.entries(buttons)) byID(id).addEventListener("click", press);
  byID("in-view").addEventListener("click", () => go({ ...unchosen, range: zoomOf(p) }));
  onKeys(byID("timeline"), {
    "+": buttons.closer,
    "=": buttons.closer,
    "-": buttons.further,
    "[": buttons.earlier,
    "]": buttons.later,
    Escape: buttons.whole,
    ArrowLeft: buttons.previous,
    ArrowRight: buttons.next,
  });
  for (const row of byID("summary").querySelectorAll<HTMLElement>("[data-phase]")) {
    row.addEventListener("click", () => go({ ...unchosen, phase: row.dataset.phase ?? null }));
  }
}

export function showTimeline(p: Profile): void {
  listen(p);
  follow(["zoom"], () => {
    drawMarks(p);
    drawUse(p);
  });
  follow(["zoom", "phase", "visit", "range"], () => {
    const choice = chosen(p);
    drawVisits(p, choice);
    for (const row of byID("summary").querySelectorAll<HTMLElement>("[data-phase]")) row.ariaCurrent = String(Number(row.dataset.phase) === choice.phase?.id);
  });
}
