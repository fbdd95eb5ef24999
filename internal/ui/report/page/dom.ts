// Elements are built from nodes and never from markup, since names come from the target.

type Child = Node | string;

export function byID<T extends HTMLElement = HTMLElement>(id: string): T {
  return document.getElementById(id) as T;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, className: string, ...children: Child[]): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function shape(tag: keyof SVGElementTagNameMap, attributes: Record<string, string | number>, ...children: Child[]): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/** A heading that begins with # is that of a column of numbers. */
export function table(headings: string[], rows: Child[][]): HTMLElement {
  if (rows.length === 0) return element("p", "note", "None was seen.");
  const row = (tag: "th" | "td", cells: Child[]): HTMLElement =>
    element("tr", "", ...cells.map((cell, i) => element(tag, headings[i]?.startsWith("#") ? "number" : "name", cell)));
  const titles = headings.map((heading) => heading.replace(/^#/, ""));
  return element("table", "", element("thead", "", row("th", titles)), element("tbody", "", ...rows.map((cells) => row("td", cells))));
}

export function chip(phase: { id: number; colour: string }): HTMLElement {
  const made = element("span", "chip", String(phase.id));
  made.style.background = phase.colour;
  return made;
}

export function button(press: () => void, ...children: Child[]): HTMLElement {
  const made = element("button", "plain", ...children);
  made.addEventListener("click", press);
  return made;
}

/** Calls the action of a key that is pressed on the element itself. */
export function onKeys(target: HTMLElement, actions: Record<string, () => void>): void {
  target.addEventListener("keydown", (event) => {
    if (event.target !== target || event.altKey || event.ctrlKey || event.metaKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]?.();
  });
}

/** Returns a colour of the present theme. */
export const themed = (name: string): string => getComputedStyle(document.body).getPropertyValue(`--${name}`);

export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

export const seconds = (time: number): string => `${time.toFixed(2)} s`;
