// The page of phased diff: the chosen group's stacks in one run against the other's.
import { at, type CallTree, type Group } from "./data.ts";
import { byID } from "./dom.ts";
import { Flame } from "./flame.ts";
import { follow, go, number, unchosen } from "./state.ts";
import { weightsOf } from "./sums.ts";

export function showGroups(groups: Group[], tree: CallTree): void {
  const flame = new Flame(tree);
  for (const row of byID("summary").querySelectorAll<HTMLElement>("[data-group]")) {
    row.addEventListener("click", () => go({ ...unchosen, group: row.dataset.group ?? null }));
  }
  follow(["group", "frame", "search"], () => {
    const index = groups[number("group")] ? number("group") : 0;
    const { label, a, b } = at(groups, index);
    byID("chosen").textContent = label;
    for (const part of document.querySelectorAll<HTMLElement>("[data-group]")) part.ariaCurrent = String(Number(part.dataset.group) === index);
    flame.draw({ sides: [weightsOf(tree, [a]), weightsOf(tree, [b])], inSeconds: true, names: ["A", "B"] });
  });
}
