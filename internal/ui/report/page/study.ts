// The charts of the paper's study. A comparison of two chunks stands at the word where they meet.
import { type Axis, bands, bars, lines, type Series } from "./charts.ts";
import { at, type Model, type Strip, type Study } from "./data.ts";
import { byID, themed } from "./dom.ts";
import { follow, go, number, range, text } from "./state.ts";

const models = ["weighted", "unweighted"] as const;

const positions = (values: number[], size: number): number[] => values.map((_, i) => (i + 1) * size);

const comparisonAt = (word: number, size: number): number => Math.round(word / size) - 1;

function drawStrips(id: string, x: Axis, colour: string, strips: { label: string; size: number; strip: Strip }[]): void {
  const rows = strips.map(({ size, strip }) =>
    [...strip.decisions.matchAll(/P+|T+/g)].map(({ 0: run, index }) => ({
      from: (index + 0.5) * size,
      to: (index + run.length + 0.5) * size,
      colour: run[0] === "P" ? colour : themed("line"),
    })),
  );
  const tip = (word: number, row: number): string | undefined => {
    const { label, size = 1, strip } = strips[row] ?? {};
    const decision = strip?.decisions[comparisonAt(word, size)];
    return decision && `${label}: ${decision === "P" ? "in a phase" : "in transition"} at word ${(comparisonAt(word, size) + 1) * size}`;
  };
  bands(id, { ...x, tip }, rows, { height: 18 * Math.max(1, rows.length), labels: strips.map((s) => s.label), apart: true });
}

function drawLines(id: string, x: Axis, size: number, all: (Series & { values: number[] })[]): void {
  const tip = (word: number): string => {
    const i = comparisonAt(word, size);
    return [`at word ${(i + 1) * size}`, ...all.map((s) => `${s.label}: ${s.values[i]?.toFixed(2) ?? "none"}`)].join("\n");
  };
  lines(id, { ...x, tip }, positions(at(all, 0).values, size), all);
}

function drawSetting(study: Study): void {
  const index = Math.max(0, study.chunk_sizes.indexOf(number("size")));
  const size = at(study.chunk_sizes, index);
  const model = models.find((each) => each === text("model")) ?? "weighted";
  byID<HTMLSelectElement>("size").value = String(size);
  byID<HTMLSelectElement>("model").value = model;
  const x: Axis = { label: "words", range: range("words", study.words) ?? [0, study.words], zoom: (words) => go({ words }) };
  const { series } = study[model];
  const { similarity, at_mean, by_threshold } = at(series, index);
  const colour = themed(model);
  drawLines("similarity", x, size, [
    { label: "similarity", colour, values: similarity },
    { label: "mean", colour: themed("note"), dash: [6, 6], values: similarity.map(() => at_mean.threshold) },
  ]);
  const thresholds = (by_threshold ?? []).map((strip) => ({ label: String(strip.threshold), size, strip }));
  drawStrips("thresholds", x, colour, [{ label: "mean", size, strip: at_mean }, ...thresholds]);
  drawStrips(
    "decisions",
    x,
    colour,
    series.map((s) => ({ label: String(s.chunk_size), size: s.chunk_size, strip: s.at_mean })),
  );
  drawLines("consensus", x, study.chunk_sizes.at(-1) ?? size, [{ label: "share of settings", colour: themed("text"), values: study.consensus.support }]);
}

function drawSummaries(study: Study): void {
  const sizes = study.chunk_sizes;
  const each = (pick: (model: Model) => number[]): Series[] => models.map((label) => ({ label, colour: themed(label), values: pick(study[label]) }));
  bars("models", "chunk size", sizes, [{ label: "agreement", colour: themed("note"), values: study.model_correlation }]);
  bars(
    "means",
    "chunk size",
    sizes,
    each((m) => m.series.map((s) => s.at_mean.threshold)),
  );
  bars(
    "adjacent",
    "chunk size",
    sizes.slice(0, -1),
    each((m) => m.adjacent_correlation),
  );
  bars(
    "changes",
    "changes of decision",
    sizes.map((_, i) => i),
    each((m) => m.changes),
  );
}

/** The section is drawn when it is first opened, or at once if the link has a setting of it. */
export function showStudy(study: Study): void {
  const section = byID<HTMLDetailsElement>("study");
  const draw = (): void => {
    follow(["size", "model", "words"], () => drawSetting(study));
    follow([], () => drawSummaries(study));
  };
  section.addEventListener("toggle", draw, { once: true });
  section.open = Boolean(text("size") || text("model") || text("words"));
  for (const key of ["size", "model"]) byID(key).addEventListener("change", () => go({ [key]: byID<HTMLSelectElement>(key).value }));
}
