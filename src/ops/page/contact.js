// Keeps a page up to date, and says when it is not. It asks once a second and holds no connection open, since
// a browser has only six for all its tabs of one site.

import { byId, fill, h } from "./dom.js";
import { ago, moment } from "./words.js";

const patienceMs = 5000;

// `show` draws a document, and returns the page's headline: its name, state and mood, and what else a screen
// reader should say when it changes.
export function follow(url, show) {
  let headline = { name: "", state: "connecting", mood: "" };
  let last = null; // The last answer,
  let heardAt = null; // and when it came.
  let unansweredSince = null;
  let isGone = false;
  let timer = null;

  function showHeadline() {
    const isLost = isGone || (unansweredSince !== null && Date.now() - unansweredSince >= patienceMs);
    if (isLost && last) show({ ...last, time_ms: last.time_ms + Date.now() - heardAt }); // The ages go on.
    const lost = { state: isGone ? "removed" : "no answer", mood: "bad" };
    const { state, mood, news = [] } = isLost ? lost : headline;
    const mark = mood === "bad" || news.length > 0 ? "⚠ " : "";
    const title = `${mark}${headline.name ? `${headline.name} · ` : ""}tailrace`;
    if (document.title !== title) document.title = title;
    document.body.classList.toggle("stale", isLost);
    fill(byId("headline"), h("span", { id: "state", class: `badge ${mood}` }, state));
    // The only live region that speaks unasked. It holds no figure that ticks.
    fill(byId("announcer"), [state, ...news].join(". "));
    fill(byId("contact"), isLost && h(
      "div", { class: "card notice bad" },
      h("strong", {}, isGone ? "This process no longer runs this pipeline." : "tailrace does not answer."),
      heardAt && h("p", {}, `Contact was lost at ${moment(heardAt)}, `, h("span", {}, ago(heardAt, Date.now())),
                   ". The figures below are from then."),
    ));
  }

  async function ask() {
    timer = null;
    const askedAt = Date.now();
    unansweredSince ??= askedAt;
    let answer = null;
    try {
      const response = await fetch(url, { signal: AbortSignal.timeout(3 * patienceMs) });
      isGone = response.status === 404;
      if (response.ok) answer = await response.json();
    } catch {
      // It shows once it has lasted.
    }
    timer = setTimeout(ask, document.hidden ? 10_000 : Math.max(askedAt + 1000 - Date.now(), 250));
    if (answer) {
      [last, heardAt, unansweredSince] = [answer, Date.now(), null];
      fill(byId("version"), answer.version);
      headline = show(answer);
      showHeadline();
    }
  }

  document.addEventListener("visibilitychange", () => {
    if (document.hidden || timer === null) return;
    clearTimeout(timer);
    ask();
  });
  setInterval(showHeadline, 1000);
  ask();
}
