// The flame graph, and the table of its functions.
import { at, type CallTree } from "./data.ts";
import { byID, element, onKeys, percent, seconds, shape, table } from "./dom.ts";
import { amend, go, number, text } from "./state.ts";
import { ownByFrame, sum, totalOf, type Weights } from "./sums.ts";

/** One set of stacks, or two to compare. */
export interface View {
  sides: [Weights] | [Weights, Weights];
  /** Two runs are compared by their seconds, and all else by shares. */
  inSeconds?: boolean;
  names?: [string, string];
}

interface Box {
  name: string;
  value: number;
  node: number;
  children: Box[];
  parent?: Box;
  drawn?: SVGElement;
}

const rowHeight = 18;
const narrowest = 3; // pixels; thousands of thinner boxes take most of the time of drawing
const narrowestNamed = 35;

export class Flame {
  readonly #tree: CallTree;
  #view: View | undefined;
  #cursor: Box | undefined;
  #matches = new Set<number>(); // frames

  constructor(tree: CallTree) {
    this.#tree = tree;
    const move = (to: (box: Box) => Box | undefined) => (): void => this.#point((this.#cursor && to(this.#cursor)) ?? this.#cursor, true);
    const beside = (by: number) => move((box) => box.parent?.children[box.parent.children.indexOf(box) + by]);
    onKeys(byID("flame"), {
      ArrowUp: move((box) => box.parent),
      ArrowDown: move((box) => box.children[0]),
      ArrowLeft: beside(-1),
      ArrowRight: beside(1),
      Enter: () => go({ frame: this.#cursor?.node || null }),
      Escape: () => go({ frame: null }),
    });
    byID("unzoom").addEventListener("click", () => go({ frame: null }));
    byID("search").addEventListener("input", () => amend({ search: byID<HTMLInputElement>("search").value }));
  }

  /** Returns a weight of one side as it is shown: in seconds, or as a share. */
  #amount(side: Weights, weight: number): number {
    return weight / (this.#view?.inSeconds ? 1e6 : Math.max(1, side.whole));
  }

  #format(amount: number): string {
    return this.#view?.inSeconds ? seconds(amount) : percent(amount);
  }

  #totals(node: number): number[] {
    return this.#view?.sides.map((side) => this.#amount(side, at(side.total, node))) ?? [];
  }

  #width(node: number): number {
    return sum(this.#view?.sides ?? [], (side) => this.#amount(side, at(side.total, node)));
  }

  #frame(node: number): CallTree["frames"][number] {
    return at(this.#tree.frames, at(this.#tree.frameOf, node));
  }

  /** Returns the boxes under the zoomed frame that are wide enough to see, and its callers above it. */
  #boxes(zoomed: number, pixels: number): [root: Box, zoomed: Box] {
    const { parents } = this.#tree;
    const box = (node: number, value: number): Box => ({ name: this.#frame(node).name, value, node, children: [] });
    const top = box(zoomed, this.#width(zoomed));
    const boxes = new Map([[zoomed, top]]);
    for (let node = zoomed + 1; node < parents.length; node++) {
      const parent = boxes.get(at(parents, node));
      if (!parent || this.#width(node) * pixels < narrowest * top.value) continue;
      boxes.set(node, { ...box(node, this.#width(node)), parent });
      parent.children.push(boxes.get(node) as Box);
    }
    for (const each of boxes.values()) each.children.sort((a, b) => b.value - a.value);
    let root = top;
    while (root.node !== 0) root = root.parent = { ...box(at(parents, root.node), top.value), children: [root] };
    return [root, top];
  }

  #colour({ node, name }: Box): string {
    if (this.#matches.has(at(this.#tree.frameOf, node))) return "var(--match)";
    const [a = 0, b] = this.#totals(node);
    if (b !== undefined)
      return `color-mix(in srgb, var(--${b > a ? "more" : "less"}) ${100 * Math.min(1, (2 * Math.abs(b - a)) / Math.max(a, b)) ** 0.7}%, var(--unknown))`;
    const shade = [...name].reduce((hash, c) => (31 * hash + c.charCodeAt(0)) % 29, 0);
    return `color-mix(in srgb, var(--${this.#frame(node).origin}), white ${shade}%)`;
  }

  #describe({ node }: Box): string {
    const { name, object } = this.#frame(node);
    const [side, other] = this.#view?.sides ?? [];
    const totals = this.#totals(node).map((amount) => this.#format(amount));
    const figures =
      other || !side
        ? totals.map((total, i) => `${total} in ${this.#view?.names?.[i]}`).join(", ")
        : `total ${totals[0]}, own ${percent(at(side.own, node) / side.whole)}`;
    return `${name}${object && ` (${object})`}: ${figures}`;
  }

  #point(box: Box | undefined, byKey: boolean): void {
    this.#cursor?.drawn?.classList.remove("cursor");
    this.#cursor = box;
    byID("frame").textContent = box ? this.#describe(box) : "";
    box?.drawn?.classList.add("cursor");
    if (byKey) box?.drawn?.scrollIntoView({ block: "nearest" });
  }

  /** Returns the picture of a box and all under it. */
  #picture(root: Box, pixels: number): SVGElement {
    const picture = shape("svg", { width: pixels });
    let bottom = 0;
    const add = (box: Box, x: number, y: number): void => {
      const place = { x, y, width: (box.value / root.value) * pixels, height: rowHeight };
      box.drawn = shape("g", { name: box.name }, shape("rect", { ...place, fill: this.#colour(box) }), shape("title", {}, this.#describe(box)));
      if (place.width >= narrowestNamed) box.drawn.append(shape("foreignObject", place, element("div", "", box.name)));
      box.drawn.addEventListener("mouseover", () => this.#point(box, false));
      box.drawn.addEventListener("click", () => go({ frame: box.node || null }));
      picture.append(box.drawn);
      bottom = Math.max(bottom, y + rowHeight);
      let left = x;
      for (const child of box.children) {
        add(child, left, y + rowHeight);
        left += (child.value / root.value) * pixels;
      }
    };
    add(root, 0, 0);
    picture.setAttribute("height", String(bottom));
    return picture;
  }

  #search(view: View): void {
    const { frames, parents, frameOf } = this.#tree;
    const wanted = text("search").toLowerCase();
    if (document.activeElement !== byID("search")) byID<HTMLInputElement>("search").value = text("search");
    this.#matches = new Set(wanted ? frames.flatMap((frame, i) => (i > 0 && frame.name.toLowerCase().includes(wanted) ? [i] : [])) : []);
    byID("found").textContent = "";
    if (!wanted) return;
    const under = new Uint8Array(parents.length);
    for (let node = 1; node < parents.length; node++) under[node] = at(under, at(parents, node)) || Number(this.#matches.has(at(frameOf, node)));
    const found = view.sides.map((side) =>
      this.#format(
        this.#amount(
          side,
          side.own.reduce((total, weight, node) => total + weight * at(under, node), 0),
        ),
      ),
    );
    byID("found").textContent = `matches ${found.join(", then ")}`;
  }

  draw(view: View): void {
    this.#view = view;
    const holder = byID("flame");
    const pixels = holder.clientWidth;
    const zoomed = this.#width(number("frame")) > 0 ? number("frame") : 0;
    this.#search(view);
    byID("unzoom").hidden = zoomed === 0;
    byID("origins").hidden = view.sides.length > 1;
    byID("changes-key").hidden = view.sides.length === 1;
    byID("functions").replaceChildren(this.#functions(view));
    if (this.#width(0) === 0) {
      holder.replaceChildren(element("p", "note", "No stack was seen here."));
      this.#point(undefined, false);
      return;
    }
    const [root, top] = this.#boxes(zoomed, pixels);
    holder.replaceChildren(this.#picture(root, pixels));
    this.#point(top, false);
  }

  /** Returns the functions with the most time of their own, or whose own time differs most. */
  #functions({ sides, names, inSeconds }: View): HTMLElement {
    const all = sides.map((side) => ownByFrame(this.#tree, side));
    const totals = (frame: number): number[] => sides.map((side) => this.#amount(side, totalOf(this.#tree, side, frame)));
    const rows = [...new Set(all.flatMap((frames) => [...frames.keys()]))]
      .map((frame) => ({ frame, own: sides.map((side, i) => this.#amount(side, at(all, i).get(frame) ?? 0)) }))
      .map((row) => ({ ...row, rank: Math.abs(at(row.own, 0) - (row.own[1] ?? 0)) }))
      .filter((row) => row.rank >= (inSeconds ? 0.005 : 0.0005))
      .sort((a, b) => b.rank - a.rank)
      .slice(0, 15)
      .map(({ frame, own }) => {
        const { name, object } = at(this.#tree.frames, frame);
        return [element("span", "", name, " ", element("span", "note", object)), ...[...own, ...totals(frame)].map((amount) => this.#format(amount))];
      });
    return table(["function", ...["own", "total"].flatMap((part) => (names ?? [""]).map((name) => `#${part}${name && ` in ${name}`}`))], rows);
  }
}
