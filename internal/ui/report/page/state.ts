// What is chosen lives in the URL's fragment, so that Back works and a link can be shared.

export type Range = [from: number, to: number];

type Key = "phase" | "visit" | "range" | "zoom" | "versus" | "stacks" | "frame" | "search" | "group" | "size" | "model" | "words";

/** A key that is null is removed. */
export type Change = Partial<Record<Key, string | number | Range | null>>;

/** Begins a change of what is chosen. */
export const unchosen: Change = { phase: null, visit: null, range: null, group: null, frame: null };

const current = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

export const text = (key: Key): string => current().get(key) ?? "";

export const number = (key: Key): number => Number.parseInt(text(key), 10);

/** Returns a range within 0 and end, or undefined if the key holds none. */
export function range(key: Key, end: number): Range | undefined {
  const [from = Number.NaN, to = Number.NaN] = text(key).split("-").map(Number);
  return from >= 0 && from < Math.min(to, end) ? [from, Math.min(to, end)] : undefined;
}

export function link(change: Change): string {
  const state = current();
  for (const [key, value] of Object.entries(change)) {
    if (value === null || value === "") state.delete(key);
    else state.set(key, Array.isArray(value) ? value.map((edge) => Number(edge.toFixed(4))).join("-") : String(value));
  }
  return `#${state}`;
}

export function go(change: Change): void {
  location.hash = link(change);
}

/** Is like go, but adds no step for Back. */
export function amend(change: Change): void {
  location.replace(link(change));
}

/** Draws now, and again whenever one of the keys, the width or the theme has changed. */
export function follow(keys: Key[], draw: () => void): void {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  let drawn = "";
  const update = (): void => {
    const wanted = JSON.stringify([keys.map(text), document.body.clientWidth, dark.matches]);
    if (wanted === drawn) return;
    drawn = wanted;
    draw();
  };
  addEventListener("hashchange", update);
  addEventListener("resize", update);
  dark.addEventListener("change", update);
  update();
}
