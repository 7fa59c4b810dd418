// A figure, above a chart of its last few minutes.

import { byId, fill, h } from "./dom.js";

// The next of 1, 2, 5, 10, 20 and so on.
function roundUp(number) {
  const unit = 10 ** Math.floor(Math.log10(number));
  return unit * [1, 2, 5, 10].find((factor) => factor * unit >= number);
}

// A point is a time and a value. A null value leaves a gap. The scale reaches at least to `least`.
export function showChart(id, points, least, describe) {
  const [now, last] = points.at(-1);
  const minutes = Math.min(Math.ceil((now - points[0][0]) / 60000) || 1, 5);
  const top = roundUp(Math.max(least, ...points.map(([, value]) => value ?? 0)));
  const runs = [[]];
  for (const [time, value] of points) {
    if (value === null) runs.push([]);
    else runs.at(-1).push([100 - (now - time) / (minutes * 600), 99 - (98 * value) / top]);
  }
  const shapes = runs.filter((run) => run.length > 1).map((run) => [
    h("polygon", { class: "area", points: [[run[0][0], 100], ...run, [run.at(-1)[0], 100]].join(" ") }),
    h("polyline", { class: "curve", points: run.join(" ") }),
  ]);
  fill(byId(id), last === null ? "–" : describe(last));
  fill(
    byId(`${id}-chart`),
    h("div", { class: "scale" }, describe(top)),
    h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, shapes),
    h("div", { class: "axis" }, h("span", {}, `${minutes} min before`), h("span", {}, "latest")),
  );
}
