// @ts-check
// The three kinds of chart on the page, on top of uPlot.
"use strict";

/** @typedef {{from: number, to: number, colour: string, tip: string, text?: string}} Span */
/** @typedef {{label: string, spans: Span[]}} Row */
/** @typedef {{label: string, colour: string, values: number[], dash?: number[]}} Series */
/** @typedef {{label: string, end: number, group?: string}} Axis Charts in one group zoom together. */

/** @type {Map<string, {plot: any, group?: string}>} */
const charts = new Map();
const tip = /** @type {HTMLElement} */ (document.getElementById("tip"));
const gutter = 210;
const font = "12px system-ui, sans-serif";

/** @type {(text: string, length: number) => string} */
const shorten = (text, length) => (text.length > length ? "…" + text.slice(1 - length) : text);

/** @type {(id: string, options: any, values: any[], group?: string) => void} */
function draw(id, options, values, group) {
  const holder = /** @type {HTMLElement} */ (document.getElementById(id));
  charts.get(id)?.plot.destroy();
  /** @type {(plot: any, key: string) => void} */
  const share = (plot, key) => {
    const { min, max } = plot.scales.x;
    for (const other of charts.values()) {
      const theirs = other.plot.scales.x;
      if (key === "x" && group && other.group === group && (theirs.min !== min || theirs.max !== max)) {
        other.plot.setScale("x", { min, max });
      }
    }
  };
  const hooks = { ...options.hooks, setScale: [share] };
  charts.set(id, { group, plot: new uPlot({ width: holder.clientWidth, ...options, hooks }, values, holder) });
}

addEventListener("resize", () => {
  for (const { plot } of charts.values()) plot.setSize({ width: plot.root.parentNode.clientWidth, height: plot.height });
});

/** @type {(axis: Axis) => any} */
const along = (axis) => ({
  label: axis.label, font, labelFont: font, labelSize: 16, size: 28, space: 80, grid: { show: false },
});

/**
 * Draws rows of coloured spans. With `down`, the rows are a second axis, and are not labelled.
 * @type {(id: string, rows: Row[], x: Axis, size: {row: number, down?: Axis}) => void}
 */
function bands(id, rows, x, { row: rowHeight, down }) {
  const perRow = down ? down.end / rows.length : 1;
  /** @type {(plot: any) => void} */
  const paint = (plot) => {
    const { ctx, bbox } = plot;
    const pad = down || rowHeight < 18 ? 0 : uPlot.pxRatio;
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    Object.assign(ctx, { font: `${12 * uPlot.pxRatio}px system-ui, sans-serif`, textAlign: "left", textBaseline: "middle" });
    rows.forEach((row, i) => {
      const [top, bottom] = [i, i + 1].map((edge) => Math.round(plot.valToPos(edge * perRow, "y", true)));
      for (const span of row.spans) {
        if (span.to < plot.scales.x.min || span.from > plot.scales.x.max) continue;
        const [left, right] = [span.from, span.to].map((edge) => Math.round(plot.valToPos(edge, "x", true)));
        ctx.fillStyle = span.colour;
        ctx.fillRect(left, top + pad, Math.max(1, right - left), bottom - top - 2 * pad);
        const start = Math.max(left, bbox.left) + 4;
        const room = Math.floor((right - start) / (7 * uPlot.pxRatio));
        if (span.text && room > 0) {
          ctx.fillStyle = "#000";
          ctx.fillText(span.text.slice(0, room), start, (top + bottom) / 2);
        }
      }
    });
    ctx.restore();
  };
  /** @type {(plot: any) => void} */
  const point = (plot) => {
    const { left, top } = plot.cursor;
    const at = plot.posToVal(left, "x");
    const span = left < 0 ? undefined : rows[Math.floor(plot.posToVal(top, "y") / perRow)]?.spans.find((s) => s.from <= at && at < s.to);
    tip.hidden = !span;
    if (!span) return;
    const box = plot.over.getBoundingClientRect();
    tip.textContent = span.tip;
    tip.style.left = `${Math.min(box.left + left + 12, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${box.top + top + 14}px`;
  };
  const labels = {
    size: gutter, font, grid: { show: false }, ticks: { show: false },
    splits: () => rows.map((_, i) => i + 0.5),
    values: () => rows.map((row) => shorten(row.label, 26)),
  };
  draw(id, {
    height: rowHeight * Math.max(1, rows.length) + 50,
    padding: [6, 20, 0, 0],
    legend: { show: false },
    cursor: { y: Boolean(down), points: { show: false }, drag: { x: true, y: Boolean(down) } },
    scales: { x: { time: false }, y: { dir: -1, range: (_, min, max) => [min, max] } },
    axes: [along(x), down ? { ...along(down), size: 44, space: 50 } : labels],
    series: [{}, { paths: () => null, points: { show: false } }],
    hooks: { draw: [paint], setCursor: [point] },
  }, [[0, x.end], [0, Math.max(1, rows.length) * perRow]], x.group);
}

/** @type {(series: Series[], style: (s: Series, i: number) => any) => any[]} */
const styled = (series, style) =>
  series.map((s, i) => ({ label: s.label, stroke: s.colour, dash: s.dash, value: (_, v) => (v == null ? "–" : v.toFixed(2)), ...style(s, i) }));

/** @type {(id: string, positions: number[], series: Series[], x: Axis, yLabel: string) => void} */
function lines(id, positions, series, x, yLabel) {
  draw(id, {
    height: 240,
    padding: [6, 20, 0, 0],
    cursor: { drag: { x: true, y: true, uni: 30 } },
    scales: { x: { time: false } },
    axes: [along(x), { label: yLabel, font, labelFont: font, labelSize: 20, size: gutter - 20, labelGap: 60 - gutter }],
    series: [{ label: x.label }, ...styled(series, () => ({ width: 1.5, points: { show: false }, spanGaps: true }))],
  }, [[0, ...positions, x.end], ...series.map((s) => [null, ...s.values, null])], x.group);
}

/** @type {(id: string, names: (string | number)[], series: Series[], xLabel: string, yLabel: string) => void} */
function bars(id, names, series, xLabel, yLabel) {
  /** @type {(i: number) => any} */
  const placed = (i) => uPlot.paths.bars(series.length === 1 ? { size: [0.6] } : { size: [0.35], align: i ? 1 : -1 });
  draw(id, {
    height: 220,
    cursor: { drag: { x: false }, points: { show: false } },
    scales: { x: { time: false, range: [-0.5, names.length - 0.5] }, y: { range: (_, __, max) => [0, Math.min(1, 1.15 * max) || 1] } },
    axes: [
      { ...along({ label: xLabel, end: 0 }), splits: () => names.map((_, i) => i), values: () => names },
      { label: yLabel, font, labelFont: font, labelSize: 20, size: 44 },
    ],
    series: [{ label: xLabel, value: (_, i) => names[i] ?? "–" }, ...styled(series, (s, i) => ({ fill: s.colour, paths: placed(i), points: { show: false } }))],
  }, [names.map((_, i) => i), ...series.map((s) => s.values)]);
}
