// The kinds of chart, on top of uPlot. Each is drawn afresh for its range, and reports a drag rather than zooming itself.
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { at } from "./data.ts";
import { byID, themed } from "./dom.ts";
import type { Range } from "./state.ts";

export interface Span {
  from: number;
  to: number;
  colour: string;
  text?: string;
  faded?: boolean;
}

export interface Series {
  label: string;
  colour: string;
  values: (number | null)[];
  dash?: number[];
}

export interface Axis {
  range: Range;
  /** Without one, the axis is not drawn. */
  label?: string;
  zoom?: (range: Range | null) => void;
  click?: (x: number) => void;
  /** Says what is under the pointer. */
  tip?: (x: number, row: number) => string | undefined;
}

const charts = new Map<string, uPlot>();
const font = "12px system-ui, sans-serif";

/** Returns the room for labels. It is the same in all charts, so that they line up. */
const gutter = (): number => (document.body.clientWidth < 700 ? 56 : 150);

const styled = (axis: uPlot.Axis): uPlot.Axis => ({
  font,
  labelFont: font,
  stroke: themed("note"),
  grid: { show: false },
  ticks: { stroke: themed("line") },
  ...axis,
});

function showTip(plot: uPlot, x: Axis): void {
  const { left = -1, top = -1 } = plot.cursor;
  const tip = byID("tip");
  tip.textContent = (left >= 0 && x.tip?.(plot.posToVal(left, "x"), Math.floor(plot.posToVal(top, "y")))) || "";
  const box = plot.over.getBoundingClientRect();
  tip.style.left = `${Math.max(0, Math.min(box.left + left + 12, document.documentElement.clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${box.top + top + 16}px`;
}

function draw(id: string, x: Axis, options: Omit<uPlot.Options, "width">, values: uPlot.AlignedData): void {
  const holder = byID(id);
  const height = options.height + (x.label ? 44 : 0);
  holder.style.minHeight = `${height}px`; // or the page would scroll while the chart is replaced
  charts.get(id)?.destroy();
  const dragged = ({ select, posToVal }: uPlot): void => {
    if (select.width > 3) x.zoom?.([Math.max(0, posToVal(select.left, "x")), posToVal(select.left + select.width, "x")]);
  };
  const plot = new uPlot(
    {
      padding: [4, 14, x.label ? 0 : 4, 0],
      legend: { show: false },
      ...options,
      width: holder.clientWidth,
      height,
      cursor: {
        y: false,
        points: { show: false },
        drag: { x: Boolean(x.zoom), y: false, setScale: false, dist: 4 },
        bind: { dblclick: () => null },
      },
      scales: { ...options.scales, x: { time: false, range: x.range } },
      axes: [
        styled({ show: Boolean(x.label), label: x.label ?? "", labelSize: 16, size: 28, space: 70, ...options.axes?.[0] }),
        styled({ size: gutter(), ...options.axes?.[1] }),
      ],
      hooks: { ...options.hooks, setSelect: [dragged], setCursor: [(p) => showTip(p, x)] },
    },
    values,
    holder,
  );
  plot.over.addEventListener("click", (event) => x.click?.(plot.posToVal(event.clientX - plot.over.getBoundingClientRect().left, "x")));
  if (!x.click) plot.over.addEventListener("dblclick", () => x.zoom?.(null));
  byID("tip").textContent = "";
  holder.dataset.range = x.range.join("-");
  charts.set(id, plot);
}

function paint(plot: uPlot, rows: Span[][], apart: boolean): void {
  const { ctx, bbox } = plot;
  const pixel = uPlot.pxRatio;
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  Object.assign(ctx, { font: `${12 * pixel}px system-ui, sans-serif`, textAlign: "left", textBaseline: "middle" });
  rows.forEach((spans, i) => {
    if (spans === rows[i - 1]) return; // it was painted with the row before
    const top = Math.round(plot.valToPos(i, "y", true));
    const height = Math.round(plot.valToPos(rows.lastIndexOf(spans) + 1, "y", true)) - top - (apart ? pixel : 0);
    for (const span of spans) {
      const left = Math.max(bbox.left, Math.round(plot.valToPos(span.from, "x", true)));
      const width = Math.min(bbox.left + bbox.width, Math.round(plot.valToPos(span.to, "x", true))) - left;
      if (width < 0) continue;
      const inset = span.faded ? height / 5 : 0;
      ctx.fillStyle = span.colour;
      ctx.fillRect(left, top + inset, Math.max(1, width - (apart && width > 2 * pixel ? pixel : 0)), height - 2 * inset);
      if (!span.text) continue;
      const [id = "", ...words] = span.text.split(" ");
      const room = Math.floor((width - 5 * pixel) / (6.8 * pixel));
      if (id && room >= id.length) {
        ctx.fillStyle = "#000";
        ctx.fillText(room > id.length + 3 ? [id, ...words].join(" ").slice(0, room) : id, left + 3 * pixel, top + height / 2);
      }
    }
  });
  ctx.restore();
}

/** Draws rows of coloured spans. Rows with no labels are a second axis like the first. */
export function bands(id: string, x: Axis, rows: Span[][], style: { height: number; labels?: string[]; apart?: boolean }): void {
  const room = Math.floor((gutter() - 12) / 7.2);
  const labels = style.labels?.map((label) => (label.length > room ? `…${label.slice(1 - room)}` : label));
  const side: uPlot.Axis = labels
    ? { ticks: { show: false }, splits: () => rows.map((_, i) => i + 0.5), values: () => labels }
    : {
        space: 50,
        values: (_, splits) =>
          splits.map((row) =>
            Number((x.range[0] + (row / rows.length) * (x.range[1] - x.range[0])).toFixed(Math.max(0, 1 - Math.floor(Math.log10(x.range[1] - x.range[0]))))),
          ),
      };
  const options: Omit<uPlot.Options, "width"> = {
    height: style.height + 8,
    scales: { y: { dir: -1, range: [0, Math.max(1, rows.length)] } },
    axes: [{}, side],
    series: [{}, { paths: () => null, points: { show: false } }],
    hooks: { draw: [(plot) => paint(plot, rows, Boolean(style.apart))] },
  };
  draw(id, x, options, [x.range, [0, 0]]);
}

const seriesOf = (all: Series[], style: (s: Series, i: number) => uPlot.Series): uPlot.Series[] => [
  {},
  ...all.map((s, i) => ({ stroke: s.colour, dash: s.dash ?? [], points: { show: false }, ...style(s, i) })),
];

const upTo = (least: number): uPlot.Scale => ({ range: (_, __, max) => [0, Math.max(least, 1.05 * (max ?? 0))] });

/** Draws series that hold from each position to the next. Each is filled, and hides those before it. */
export function areas(id: string, x: Axis, positions: number[], all: Series[], unit: string): void {
  const steps = uPlot.paths.stepped?.({ align: 1 });
  const series = seriesOf(all, (s) => ({ fill: s.colour, width: 0, ...(steps && { paths: steps }) }));
  const side: uPlot.Axis = {
    space: 22,
    size: gutter() - 16,
    label: unit,
    labelSize: 16,
    labelGap: 34 - gutter() + 16,
    grid: { stroke: themed("line"), width: 1 },
  };
  draw(id, x, { height: 60, scales: { y: upTo(1) }, axes: [{}, side], series }, [positions, ...all.map((s) => s.values)]);
}

export function lines(id: string, x: Axis, positions: number[], all: Series[]): void {
  const series = seriesOf(all, () => ({ width: 1.5 }));
  draw(id, x, { height: 150, scales: { y: upTo(1) }, series }, [positions, ...all.map((s) => s.values)]);
}

export function bars(id: string, label: string, names: number[], all: Series[]): void {
  const tip = (x: number): string => all.map((s) => `${s.label}: ${s.values[Math.round(x)]?.toFixed(2) ?? "none"}`).join("\n");
  const series = seriesOf(all, (s, i) => {
    const paths = uPlot.paths.bars?.(all.length === 1 ? { size: [0.6] } : { size: [0.35], align: i ? 1 : -1 });
    return { fill: s.colour, ...(paths && { paths }) };
  });
  const positions = names.map((_, i) => i);
  const every = Math.ceil((names.length * 56) / byID(id).clientWidth);
  const axes: uPlot.Axis[] = [{ splits: () => positions.filter((i) => i % every === 0), values: (_, splits) => splits.map((i) => at(names, i)) }, { size: 44 }];
  draw(id, { label, range: [-0.5, names.length - 0.5], tip }, { height: 150, scales: { y: upTo(0.1) }, axes, series }, [
    positions,
    ...all.map((s) => s.values),
  ]);
}
