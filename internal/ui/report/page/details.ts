// What the chosen phase, visit or range runs.
import { type Choice, chosen, phaseOf } from "./choice.ts";
import { at, type CallTree, type Profile } from "./data.ts";
import { button, byID, chip, element, percent, seconds, table } from "./dom.ts";
import { Flame, type View } from "./flame.ts";
import { follow, go, number, text, unchosen } from "./state.ts";
import { heaviest, sum, waiting, weigh, weightsOf } from "./sums.ts";
import { clock } from "./timeline.ts";

const mostRows = 8;

function drawHeading(p: Profile, { phase, visit, range, slices }: Choice): void {
  const samples = sum(slices, (s) => s.samples);
  const facts = [`${samples} samples${samples < 100 ? ", which is too few for shares to mean much" : ""}`];
  if (range) {
    const length = range[1] - range[0];
    facts.unshift(`${seconds(length)} from ${clock(p, range[0])}`, `${(sum(slices, (s) => s.cpu) / 1e6 / Math.max(1e-3, length)).toFixed(2)} cores`);
  } else if (phase) {
    facts.unshift(`${percent(phase.seconds / p.seconds)} of the time`, `visits: ${phase.visits}`, ...(phase.resources ? [phase.resources] : []));
  }
  const nth = p.visits.slice(0, (visit ?? -1) + 1).filter(([id]) => id === phase?.id).length;
  const heading = phase ? [chip(phase), ` ${phase.label}`, nth ? `, visit ${nth} of ${phase.visits}` : ""] : [range?.map(seconds).join(" to ") ?? ""];
  byID("chosen").replaceChildren(...heading);
  byID("facts").textContent = facts.join(", ");
}

function drawThreadsAndWaits(p: Profile, { phase, range, slices }: Choice): void {
  const times = heaviest(
    weigh(
      slices.map((s) => s.threads),
      2,
      at,
    ),
  );
  const whole = sum(times, ([, time]) => time);
  const threads = (!range && phase?.threads) || times.slice(0, mostRows).map(([i, time]) => ({ ...at(p.threads, i), share: time / whole }));
  byID("threads").replaceChildren(
    table(
      ["thread", "process", "#share"],
      threads.filter((t) => t.name).map((t) => [t.name, t.process, percent(t.share)]),
    ),
  );

  const places = heaviest(waiting(slices, (place) => place)).slice(0, mostRows);
  const waits = (!range && phase?.waits) || places.map(([i, threads]) => ({ ...at(p.places, i), threads })).filter((w) => w.threads >= 0.05);
  byID("places").replaceChildren(
    table(
      ["#threads", "wait on", "in"],
      waits.map((w) => [w.threads.toFixed(2), w.kind, w.function]),
    ),
  );
}

function drawNeighbours(p: Profile, choice: Choice): void {
  for (const [id, offset] of [
    ["before", -1],
    ["after", 1],
  ] as const) {
    const neighbours = p.visits.flatMap((_, i) => (choice.has(i) && p.visits[i + offset] && !choice.has(i + offset) ? [at(p.visits, i + offset)[0], 1] : []));
    const rows = heaviest(weigh([neighbours], 2, at)).map(([other, count]) => {
      const phase = phaseOf(p, other);
      return [button(() => go({ ...unchosen, phase: other }), chip(phase), ` ${phase.label}`), String(count)];
    });
    byID(id).replaceChildren(table(["phase", "#times"], rows));
  }
}

function viewOf(p: Profile, tree: CallTree, { phase, range, slices }: Choice, waits: boolean): View {
  const own = waits
    ? weightsOf(
        tree,
        slices.map((s) => s.waits),
        3,
      )
    : weightsOf(tree, phase && !range ? [phase.stacks] : slices.map((s) => s.stacks));
  const other = p.phases.find((each) => each.id === number("versus"));
  if (!other) return { sides: [own] };
  const theirs = waits
    ? weightsOf(
        tree,
        p.slices.filter((s) => s.phase === other.id).map((s) => s.waits),
        3,
      )
    : weightsOf(tree, [other.stacks]);
  return { sides: [theirs, own], names: [`phase ${other.id}`, phase && !range ? `phase ${phase.id}` : "the choice"] };
}

export function showDetails(p: Profile, tree: CallTree): void {
  const [versus, stacks] = [byID<HTMLSelectElement>("versus"), byID<HTMLSelectElement>("stacks")];
  versus.append(...p.phases.map((phase) => new Option(`${phase.id} ${phase.label}`, String(phase.id))));
  versus.addEventListener("change", () => go({ versus: versus.value, frame: null }));
  stacks.addEventListener("change", () => go({ stacks: stacks.value, frame: null }));

  follow(["phase", "visit", "range"], () => {
    const choice = chosen(p);
    drawHeading(p, choice);
    drawThreadsAndWaits(p, choice);
    drawNeighbours(p, choice);
    const none = choice.phase ? "None was seen. Loops show in a recording that has enough directions of branches." : "Choose a phase to see its loops.";
    byID("loops").replaceChildren(choice.phase?.loops ? element("pre", "", choice.phase.loops) : element("p", "note", none));
  });
  const flame = new Flame(tree);
  follow(["phase", "visit", "range", "versus", "stacks", "frame", "search"], () => {
    const choice = chosen(p);
    const onlyWaited = choice.slices.every((s) => s.samples === 0) && p.places.length > 0;
    versus.value = text("versus");
    stacks.value = text("stacks") || (onlyWaited ? "waiting" : "running");
    flame.draw(viewOf(p, tree, choice, stacks.value === "waiting"));
  });
}
