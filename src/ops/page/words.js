// Numbers and times as text.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const fractional = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

export const count = (number) => (number < 10 ? fractional : whole).format(number);

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${count(seconds)} s`;
  if (seconds < 7200) return `${count(seconds / 60)} min`;
  return seconds < 172800 ? `${count(seconds / 3600)} h` : `${count(seconds / 86400)} days`;
}

export function bytes(number) {
  const power = Math.min(Math.floor(Math.log2(number || 1) / 10), 4);
  return `${count(number / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

// Both times must come from one clock.
export function ago(timeMs, nowMs) {
  const seconds = Math.floor((nowMs - timeMs) / 1000);
  if (seconds < 1) return "just now";
  const unit = [86400, 3600, 60].find((length) => seconds >= 2 * length) ?? 1;
  return `${duration(seconds - (seconds % unit))} ago`;
}

// The time of day, with the date unless that is today's.
export function moment(timeMs) {
  const time = new Date(timeMs);
  if (time.toDateString() === new Date().toDateString()) return time.toLocaleTimeString();
  const year = time.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return time.toLocaleString(undefined, { year, month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
}
