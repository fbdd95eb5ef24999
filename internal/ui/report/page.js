// @ts-check
// What each chart on the page shows. `data` is the report's, as report.go defines it.

/** @type {(share: number) => string} From white to dark blue, so that lightness alone tells. */
const shade = (share) => `hsl(215 ${40 + 35 * share}% ${100 - 80 * share}%)`;
/** @type {(seconds: number) => string} */
const clock = (seconds) => `${seconds.toFixed(2)} s`;

/** @type {(values: number[], describe: (value: number, start: number) => {share: number, tip: string}) => Span[]} */
function cells(values, describe) {
  const width = data.seconds / values.length;
  return values.map((value, i) => {
    const { share, tip } = describe(value, i * width);
    return { from: i * width, to: (i + 1) * width, colour: value < 0 ? "#eee" : shade(share), tip };
  });
}

function drawPhases() {
  const time = { label: "time (s)", end: data.seconds, group: "time" };
  const spans = data.visits.map(([id, from, to]) => {
    const { label, colour } = data.phases[id];
    return { from, to, colour, text: `${id} ${label}`, tip: `phase ${id}: ${label}\n${clock(from)} to ${clock(to)}` };
  });
  bands("timeline", [{ label: "phase", spans }], time, { row: 40 });

  const heat = data.heat.map((row) => ({
    label: row.function,
    spans: cells(row.percent, (percent, at) => ({ share: Math.sqrt(percent / 100), tip: `${row.function}\n${percent}% of the time at ${clock(at)}` })),
  }));
  bands("heat", heat, time, { row: 16 });

  const matrix = data.matrix.map((row, i) => ({
    label: "",
    spans: cells(row, (percent, at) => ({
      share: percent / 100,
      tip: `${clock(at)} and ${clock((i * data.seconds) / row.length)}\n${percent < 0 ? "no words" : `${percent}% of their words in common`}`,
    })),
  }));
  const axis = { label: "time (s)", end: data.seconds };
  bands("matrix", matrix, axis, { row: 420 / matrix.length, down: axis });
}

const models = [
  { label: "weighted", colour: "#004488" },
  { label: "unweighted", colour: "#BB5566" },
];

/** @type {(label: string, size: number, decisions: string, colour: string) => Row} */
function strip(label, size, decisions, colour) {
  const spans = [...decisions.matchAll(/P+|T+/g)].map(({ 0: run, index }) => ({
    from: (index + 1.5) * size,
    to: (index + run.length + 1.5) * size,
    colour: run[0] === "P" ? colour : "#eee",
    tip: `${label}: ${run[0] === "P" ? "in a phase" : "in transition"}\ndecisions: ${run.length}, from word ${(index + 2) * size}`,
  }));
  return { label, spans };
}

function drawSettings() {
  const { study } = data;
  const [size, model] = ["size", "model"].map((id) => /** @type {HTMLSelectElement} */ (document.getElementById(id)).selectedIndex);
  const { label, colour } = models[model];
  const words = { label: "position (words)", end: study.words, group: "words" };
  const chunk = study.chunk_sizes[size];
  const both = models.flatMap((m) => {
    const { similarity, at_mean } = study[m.label].series[size];
    return [{ ...m, values: similarity }, { label: `${m.label} mean`, colour: m.colour, dash: [6, 6], values: similarity.map(() => at_mean.threshold) }];
  });
  lines("similarity", both[0].values.map((_, i) => (i + 1) * chunk), both, words, "similarity (0 to 1)");

  const all = study[label].series;
  bands("thresholds", (all[size].by_threshold ?? []).map((s) => strip(`threshold ${s.threshold}`, chunk, s.decisions, colour)), words, { row: 18 });
  bands("decisions", all.map((s) => strip(`${s.chunk_size} words`, s.chunk_size, s.at_mean.decisions, colour)), words, { row: 18 });
  const { support } = study.consensus;
  const smallest = study.chunk_sizes.at(-1);
  lines("consensus", support.map((_, i) => (i + 1) * smallest), [{ label: "see a boundary", colour: "#222", values: support }], words, "share of settings");
}

function drawSummaries() {
  const { study } = data;
  const sizes = study.chunk_sizes;
  /** @type {(pick: (model: any) => number[]) => Series[]} */
  const each = (pick) => models.map((m) => ({ ...m, values: pick(study[m.label]) }));
  const [bySize, share] = ["chunk size (words)", "share of points"];
  bars("models", sizes, [{ label: "agree", colour: "#777", values: study.model_correlation }], bySize, share);
  bars("means", sizes, each((m) => m.series.map((s) => s.at_mean.threshold)), bySize, "similarity (0 to 1)");
  bars("adjacent", sizes.slice(0, -1), each((m) => m.adjacent_correlation), bySize, share);
  bars("changes", sizes.map((_, i) => i), each((m) => m.changes), "changes (0 or 1 is monotonic)", share);
}

drawPhases();
if (data.study) {
  drawSettings();
  drawSummaries();
  for (const select of document.querySelectorAll("select")) select.addEventListener("change", drawSettings);
}
