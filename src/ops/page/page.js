// The page of one pipeline.

import { showChart } from "./chart.js";
import { afterFigure, fixLine, noticeParts, noticesOf, stateOf, troubleSummary } from "./condition.js";
import { follow } from "./contact.js";
import { byId, fill, h, setAttribute } from "./dom.js";
import { Tables, verifyResults } from "./tables.js";
import { ago, bytes, count, duration, moment, plural } from "./words.js";

const tables = new Tables(byId("tables"));

function showTroubles({ total, mood, text }) {
  setAttribute(byId("troubles"), "class", `card ${mood}`);
  fill(byId("trouble-count"), count(total));
  fill(byId("trouble-kinds"), afterFigure(text));
  setAttribute(byId("show-troubles"), "hidden", total === 0 && "");
}

function showErrors({ errors, time_ms: nowMs }) {
  const parts = (error) => [
    h("div", { class: "muted when" }, moment(error.time_ms), ", ", h("span", {}, ago(error.time_ms, nowMs)),
      error.count > 1 && `, ${count(error.count)} times`),
    h("p", {}, error.message),
    fixLine(error.fix),
  ];
  fill(byId("errors"), errors.length === 0 ? h("p", { class: "figure" }, "0") : h(
    "details", {},
    h("summary", {},
      h("span", { class: "figure" }, count(errors.length)),
      h("span", { class: "latest" }, h("span", { class: "muted" }, `The latest, ${ago(errors[0].time_ms, nowMs)}: `),
        errors[0].message)),
    h("ul", {}, errors.map((error) => h("li", { key: error.message }, parts(error)))),
  ));
}

function verifiedFact({ tables: all, verify_every_seconds: every }) {
  const results = Object.keys(verifyResults)
    .map((result) => [result, all.filter((table) => table.verification?.result === result).length])
    .filter(([, number]) => number > 0)
    .map(([result, number]) => `${count(number)} ${result === "differs" && number > 1 ? "differ" : result}`);
  return ["Tables verified", results.join(", ") || null, String, `every ${duration(every)}`];
}

function showFacts(pipeline) {
  const { log_read_at_ms: readAt, counted_since_ms: since, time_ms: nowMs } = pipeline;
  const asked = readAt && `measured ${ago(readAt, nowMs)}`;
  const counted = `since ${moment(since)}`;
  const facts = [
    ["Position", pipeline.position, String],
    ["Log not yet read", pipeline.lag_bytes, bytes, asked],
    ["Log retained", pipeline.retained_bytes, bytes, asked],
    ["Room left", pipeline.room_bytes, bytes, asked],
    ["Log kept for", pipeline.retention_seconds, duration, asked],
    ["Commits", pipeline.commits, count, counted],
    ["Retries", pipeline.retries, count, counted],
    verifiedFact(pipeline),
  ];
  fill(byId("facts"), facts.filter(([, value]) => value !== null).map(([label, value, describe, age]) => h(
    "div", { key: label },
    h("dt", {}, label), h("dd", {}, describe(value)), age && h("dd", { class: "muted when" }, age),
  )));
  fill(byId("counted"), `Records are counted from the start, at ${moment(since)}. Rates are of the last 5 s.`);
}

function show(pipeline) {
  const notices = noticesOf(pipeline, pipeline.time_ms);
  const troubles = troubleSummary(pipeline.tables_in_trouble);
  fill(byId("name"), pipeline.name);
  fill(byId("notices"), notices.map((notice) =>
    h("div", { key: notice.title, class: `card notice ${notice.mood}` }, noticeParts(notice))));
  showTroubles(troubles);
  showErrors(pipeline);
  showChart("rate", pipeline.history.map(([time, rate]) => [time, rate]), 10, count);
  showChart("lag", pipeline.history.map(([time, , lag]) => [time, lag]), 0.1, duration);
  showFacts(pipeline);
  tables.showPipeline(pipeline);

  const { label, mood } = stateOf(pipeline);
  const news = notices.filter((notice) => notice.mood !== "bad").map((notice) => notice.title);
  const { left_out: leftOut, behind } = pipeline.tables_in_trouble;
  if (leftOut + behind > 0) news.push(`${plural(leftOut + behind, "table")} left out or behind`);
  return { name: pipeline.name, state: label, mood, news };
}

if (/\/pipelines\/[^/]+\/$/.test(location.pathname)) fill(byId("home"), h("a", { href: "../../" }, "pipelines"));
byId("show-troubles").addEventListener("click", () => {
  tables.choose({ search: "", show: "trouble", sort: "" });
  byId("tables-heading").focus();
  byId("tables-heading").scrollIntoView();
});
follow("page.json", show);
