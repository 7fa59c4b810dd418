// The page that lists a process's pipelines.

import { afterFigure, badge, noticeParts, noticesOf, stateOf, troubleSummary } from "./condition.js";
import { follow } from "./contact.js";
import { byId, fill, h, setAttribute } from "./dom.js";
import { Listing, numberColumn } from "./listing.js";
import { count, duration, plural } from "./words.js";

const pageOf = (row) => `pipelines/${encodeURIComponent(row.name)}/`;

const columns = [
  {
    id: "name",
    label: "Pipeline",
    value: (row) => row.name,
    cell: (row) => h("a", { href: pageOf(row) }, h("bdi", {}, row.name)),
  },
  {
    id: "state",
    label: "State",
    value: (row) => [
      row.failure ? 0 : 1,
      row.badge.mood === "bad" ? 0 : 1,
      -row.notices.length,
      -row.troubles.total,
      -row.records_per_second,
    ],
    cell: (row) => badge(row.badge.mood === "good" ? { ...row.badge, mood: "plain good" } : row.badge),
  },
  numberColumn("tables", "Tables", "wide", (row) => row.tables_captured),
  numberColumn("troubles", "In trouble", "wide", (row) => row.troubles.total),
  numberColumn("rate", "A second", "", (row) => row.records_per_second),
  numberColumn("lag", "Lag", "medium", (row) => row.lag_seconds, duration),
];

const isInTrouble = (row) => row.notices.length > 0 || row.troubles.total > 0;

const listing = new Listing(byId("pipelines"), {
  noun: "pipeline",
  filters: {
    trouble: { label: "In trouble", test: isInTrouble },
    busy: { label: "Busy", test: (row) => row.records_per_second > 0 },
  },
  notes: (row) => [
    ...row.notices.map((notice) => h("div", { key: notice.title, class: `reason ${notice.mood}` }, noticeParts(notice))),
    row.troubles.total > 0 && h("div", {}, h("a", { href: `${pageOf(row)}?show=trouble` },
                                             `${plural(row.troubles.total, "table")} in trouble`), `: ${row.troubles.text}`),
  ],
});

function showFigure(id, figure, text, mood) {
  setAttribute(byId(id).parentElement, "class", `card ${mood}`);
  fill(byId(id), h("span", { class: "figure" }, figure), h("span", {}, afterFigure(text)));
}

function show({ pipelines, time_ms: nowMs }) {
  const rows = pipelines.map((pipeline) => ({
    ...pipeline,
    badge: stateOf(pipeline),
    notices: noticesOf(pipeline, nowMs),
    troubles: troubleSummary(pipeline.tables_in_trouble),
  }));
  const sum = (of) => rows.reduce((total, row) => total + of(row), 0);
  const kinds = Object.keys(rows[0]?.tables_in_trouble ?? {});
  const troubles = troubleSummary(Object.fromEntries(kinds.map((kind) => [kind, sum((row) => row.tables_in_trouble[kind])])));
  const down = rows.filter((row) => row.badge.mood === "bad");
  const labels = [...new Set(down.map((row) => row.badge.label))].sort();
  const downText = labels.map((label) => `${count(down.filter((row) => row.badge.label === label).length)} ${label}`).join(", ");
  const ready = sum((row) => Number(row.ready.ok));

  showFigure("ready", `${count(ready)} of ${count(rows.length)}`, downText, down.length > 0 ? "bad" : "");
  showFigure("troubles", count(troubles.total), troubles.text, troubles.mood);
  showFigure("rate", count(sum((row) => row.records_per_second)), "over the last 5 s", "");
  listing.show(columns, rows);
  if (down.length > 0) return { name: "pipelines", state: downText, mood: "bad" };
  const isReady = ready > 0 && ready === rows.length;
  return { name: "pipelines", state: isReady ? "all ready" : "starting", mood: isReady ? "good" : "" };
}

follow("status", show);
