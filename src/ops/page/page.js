"use strict";
// Names and messages enter the page only as text nodes.

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const count = (number) => number.toLocaleString("en", { maximumFractionDigits: number < 10 ? 1 : 0 });

function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${count(seconds)} s`;
  if (seconds < 7200) return `${count(seconds / 60)} min`;
  return seconds < 172800 ? `${count(seconds / 3600)} h` : `${count(seconds / 86400)} days`;
}

function bytes(number) {
  const power = Math.min(Math.floor(Math.log2(number || 1) / 10), 4);
  return `${count(number / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

// The next of 1, 2, 5, 10, 20 and so on.
function roundUp(number) {
  const unit = 10 ** Math.floor(Math.log10(number));
  return unit * [1, 2, 5, 10].find((factor) => factor * unit >= number);
}

// A point is a time and a value. A null value leaves a gap.
function drawChart(id, points, least, describe) {
  const [now, last] = points.at(-1);
  const minutes = Math.min(Math.ceil((now - points[0][0]) / 60000) || 1, 5);
  const top = roundUp(Math.max(least, ...points.map(([, value]) => value ?? 0)));
  const runs = [[]];
  for (const [time, value] of points) {
    if (value === null) runs.push([]);
    else runs.at(-1).push([100 - (now - time) / (minutes * 600), 99 - (98 * value) / top]);
  }
  const drawn = runs.filter((run) => run.length > 1).flatMap((run) => [
    shape("polygon", { class: "area", points: [[run[0][0], 100], ...run, [run.at(-1)[0], 100]].join(" ") }),
    shape("polyline", { class: "curve", points: run.join(" ") }),
  ]);
  byId(id).textContent = last === null ? "–" : describe(last);
  byId(`${id}-chart`).replaceChildren(
    element("div", "", describe(top)),
    shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" }, ...drawn),
    element("div", "axis", element("span", "", `${minutes} min ago`), element("span", "", "now")),
  );
}

function progressOf(work, { rows_read: read, rows_estimated: estimated }) {
  // The total is the database's estimate, so the end is never promised before it comes.
  const bar = Object.assign(element("progress", ""), { value: Math.min(read / (estimated || Infinity), 0.99) });
  const figures = read ? `${count(read)} of about ${count(Math.max(read, estimated))} rows` : "waiting";
  return element("div", "muted", bar, `${work}: ${figures}`);
}

function tableRow(table) {
  const notes = table.jobs.map((job) => progressOf(job.kind, job));
  if (table.snapshot) notes.unshift(progressOf("snapshot", table.snapshot));
  if (table.jobs.some((job) => job.failing)) notes.push(element("div", "muted", "failed, and will be tried again"));
  if (!table.captured) notes.push(element("div", "muted", "not captured"));
  return element(
    "tr", "",
    element("td", "", element("bdi", "", table.table), ...notes),
    element("td", "", count(table.records_per_second)),
    ...["read", "insert", "update", "delete"].map((kind) => element("td", "wide", count(table.records[kind]))),
    element("td", "", count(Object.values(table.records).reduce((a, b) => a + b))),
  );
}

function errorItem(error) {
  const when = new Date(error.time_ms).toLocaleString() + (error.count > 1 ? `, ${count(error.count)} times` : "");
  return element("li", "", element("div", "muted", when), error.message, element("div", "fix", error.fix));
}

function troubleItem({ table, state, reason, fix }) {
  const words = { left_out: "left out", behind: "behind", repairing: "being repaired" };
  const badge = element("span", `badge ${state === "repairing" ? "" : "bad"}`, words[state]);
  return element("li", "", badge, " ", element("bdi", "", table), element("div", "", reason), element("div", "fix", fix));
}

// A list is left alone while it stays the same, so that a fix can be selected and copied.
function showList(id, items) {
  const list = element("ul", "", ...items);
  if (list.textContent !== byId(id).textContent) byId(id).replaceChildren(...list.children);
}

function showState(state, mood, trouble) {
  byId("state").textContent = state;
  byId("state").className = `badge ${mood}`;
  byId("trouble").hidden = !trouble;
  byId("reason").textContent = trouble?.reason ?? "";
  // Left alone while it stays the same, so that it can be selected and copied.
  if (byId("fix").textContent !== (trouble?.fix ?? "")) byId("fix").textContent = trouble?.fix ?? "";
}

function show(status) {
  document.title = `${status.ready.ok ? "" : "⚠ "}${status.name} · tailrace`;
  byId("name").textContent = status.name;
  byId("version").textContent = status.version;
  if (status.ready.ok) showState(status.state, status.state === "standby" || status.waiting ? "" : "good", status.waiting);
  else if (status.ready.reason === "starting") showState("starting", "");
  else showState(status.healthy.ok ? "not ready" : "stuck", "bad", status.ready);

  drawChart("rate", status.history.map(([time, rate]) => [time, rate]), 10, count);
  drawChart("lag", status.history.map(([time, , lag]) => [time, lag]), 0.1, duration);
  const facts = [
    ["Position", status.position, String],
    ["Log not yet read", status.lag_bytes, bytes],
    ["Log retained", status.retained_bytes, bytes],
    ["Room left", status.room_bytes, bytes],
    ["Log kept for", status.retention_seconds, duration],
    ["Commits", status.commits, count],
    ["Retries", status.retries, count],
  ];
  byId("facts").replaceChildren(...facts.filter(([, value]) => value !== null).map(([label, value, describe]) =>
    element("div", "", element("dt", "", label), element("dd", "", describe(value)))));

  const hidden = status.table_count - status.tables.length;
  byId("table-count").textContent = hidden ? `(the busiest ${status.tables.length} of ${count(status.table_count)})` : "";
  byId("tables").replaceChildren(...status.tables.map(tableRow));
  showList("errors", status.errors.length ? status.errors.map(errorItem) : [element("li", "muted", "None")]);

  const shown = status.troubles.length;
  byId("table-troubles").hidden = !shown;
  byId("trouble-count").textContent = shown < status.trouble_count ? `(${shown} of ${count(status.trouble_count)})` : "";
  showList("troubles", status.troubles.map(troubleItem));
}

let events;
let silence;

function expectEvent() {
  clearTimeout(silence);
  silence = setTimeout(() => {
    document.querySelector("main").className = "stale";
    document.title = `⚠ ${byId("name").textContent} · tailrace`;
    showState("no answer", "bad", { reason: "tailrace does not answer. The figures below are the last that it sent." });
    listen();
  }, 5000);
}

function listen() {
  events?.close();
  events = new EventSource("events");
  events.onmessage = (event) => {
    document.querySelector("main").className = "";
    show(JSON.parse(event.data));
    expectEvent();
  };
  expectEvent();
}

listen();
