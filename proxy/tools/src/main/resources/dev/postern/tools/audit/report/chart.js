import { byId, clock, count, make, plural } from "./dom.js";
import { sum } from "./records.js";

/** @import { Entry } from "./records.js" */

export const DECISIONS = new Map([
  ["allow", "Allowed"],
  ["deny", "Denied"],
  ["would_deny", "Would deny"],
  ["error", "Errors"],
]);

const MOST_BARS = 120;

/** In seconds. Past a day, a bar is as many days wide as it must be. */
const BAR_WIDTHS = [1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10_800, 21_600, 86_400];

/** @param {number} seconds */
function period(seconds) {
  const [size, unit] =
    seconds >= 86_400
      ? [86_400, "day"]
      : seconds >= 3600
        ? [3600, "hour"]
        : seconds >= 60
          ? [60, "minute"]
          : [1, "second"];
  return seconds === size ? unit : plural(seconds / size, unit);
}

/**
 * Draws decisions over time.
 * @param {Entry[]} requests in order of time
 */
export function drawChart(requests) {
  byId("traffic").hidden = !requests.length;
  const first = requests[0]?.time ?? 0;
  const last = requests.at(-1)?.time ?? 0;
  const least = (last - first) / 1000 / MOST_BARS;
  const seconds = BAR_WIDTHS.find((width) => width > least) ?? Math.ceil(least / 86_400) * 86_400;
  const width = seconds * 1000;
  const start = Math.floor(first / width) * width;
  /** @type {Map<string, number>[]} */
  const bars = Array.from({ length: Math.max(30, Math.floor((last - start) / width) + 1) }, () => new Map());
  for (const { time, decision } of requests) {
    const bar = bars[Math.floor((time - start) / width)];
    bar?.set(decision, (bar.get(decision) ?? 0) + 1);
  }

  const chart = byId("chart");
  const kinds = [...DECISIONS.keys()];
  const top = Math.max(1, ...bars.map((bar) => sum(kinds, (kind) => bar.get(kind) ?? 0)));
  let current = [...chart.children].findIndex((bar) => bar.matches(".current"));
  /** @param {number} index */
  const read = (index) => {
    current = index;
    for (const [i, column] of [...chart.children].entries()) column.classList.toggle("current", i === index);
    const bar = bars[index];
    const parts = [...DECISIONS].map(([kind, label]) => `${label} ${count(bar?.get(kind) ?? 0)}`);
    const reading = bar
      ? `${clock(start + index * width)}: ${parts.join(", ")}`
      : `Requests in each ${period(seconds)}`;
    if (byId("reading").textContent !== reading) byId("reading").textContent = reading;
  };
  chart.dataset.top = count(top);
  chart.replaceChildren(
    ...bars.map((bar, index) => {
      const column = Object.assign(make("div", "bar"), { onpointerenter: () => read(index) });
      for (const kind of kinds.filter((each) => bar.has(each))) {
        column.appendChild(make("div", kind)).style.height = `${(100 * (bar.get(kind) ?? 0)) / top}%`;
      }
      return column;
    }),
  );
  chart.onpointerleave = chart.onblur = () => read(-1);
  chart.onkeydown = (event) => {
    const next = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: bars.length - 1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    read(Math.max(0, Math.min(bars.length - 1, next)));
  };
  read(current);

  byId("legend").replaceChildren(...[...DECISIONS].map(([kind, label]) => make("span", kind, label)));
  byId("axis").replaceChildren();
  const stride = Math.ceil(bars.length / 4);
  for (let i = 0; i < bars.length; i += stride) {
    const label = clock(start + i * width).slice(0, seconds >= 86_400 ? -9 : seconds >= 60 ? -3 : undefined);
    byId("axis").appendChild(make("span", "", label)).style.flex = `${Math.min(stride, bars.length - i)}`;
  }
}
