// How a pipeline is doing, in the words that its own page and the list share.

import { h } from "./dom.js";
import { ago, count, duration, moment } from "./words.js";

// A table's troubles, the worst first.
export const troubleKinds = {
  left_out: { label: "left out", mood: "bad" },
  behind: { label: "behind", mood: "bad" },
  paused: { label: "paused", mood: "warn" },
  repairing: { label: "being repaired", mood: "info" },
};

export const badge = ({ label, mood }) => h("span", { class: `badge ${mood}` }, label);

export const fixLine = (fix) => fix && h("div", { class: "fix" }, h("span", { class: "muted" }, "Fix: "), h("code", {}, fix));

export function stateOf({ state, failure, healthy, ready, waiting }) {
  if (failure) return { label: "failed", mood: "bad" };
  if (ready.ok) return { label: state, mood: state === "standby" || waiting ? "" : "good" };
  if (ready.reason === "starting") return { label: "starting", mood: "" };
  return { label: healthy.ok ? "not ready" : "stuck", mood: "bad" };
}

// What an operator should know of the pipeline as a whole. A title holds nothing that ticks.
export function noticesOf(pipeline, nowMs) {
  const { failure, healthy, ready, waiting, refused_reload: refused, outage_seconds: outage } = pipeline;
  const at = (timeMs) => `${moment(timeMs)}, ${ago(timeMs, nowMs)}`;
  const notices = [];
  if (failure) {
    notices.push({ ...failure, mood: "bad", title: "It has stopped on an error", when: at(failure.time_ms) });
  } else if (stateOf(pipeline).mood === "bad") {
    const when = outage >= 1 && `for ${duration(Math.floor(outage))}`;
    notices.push({ ...ready, mood: "bad", title: healthy.ok ? "It is not ready" : "It is stuck", when });
  }
  if (waiting) notices.push({ ...waiting, mood: "warn", title: "It waits for the database" });
  if (refused) {
    const title = "A reload was refused, and the old settings go on";
    notices.push({ ...refused, mood: "warn", title, when: at(refused.time_ms) });
  } else if (pipeline.file_differs) {
    notices.push({ mood: "warn", title: "The file differs from what runs", fix: "send SIGHUP to the process to reload it" });
  }
  return notices;
}

export const noticeParts = ({ title, when, reason, fix }) => [
  h("div", {}, h("strong", {}, title), when && h("span", { class: "muted when" }, ` ${when}`)),
  reason && h("p", {}, reason),
  fixLine(fix),
];

// What follows a large figure. The colon keeps a screen reader from joining two numbers.
export const afterFigure = (text) => text && [h("span", { class: "unseen" }, ": "), text];

// `counts` has the number of tables for each kind of trouble.
export function troubleSummary(counts) {
  const kinds = Object.keys(troubleKinds).filter((kind) => counts[kind] > 0);
  return {
    total: kinds.reduce((sum, kind) => sum + counts[kind], 0),
    mood: troubleKinds[kinds[0]]?.mood ?? "",
    // It follows the total, which one kind alone need not repeat.
    text: kinds.map((kind) => `${kinds.length > 1 ? `${count(counts[kind])} ` : ""}${troubleKinds[kind].label}`).join(", "),
  };
}
