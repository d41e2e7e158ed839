// The service's errors and notes. It writes them for programmers, and here they name what is on the screen.

import { el } from "./dom.js";
import { CHOICES, LABELS } from "./labels.js";

const NAMES = new Map(Object.entries(Object.assign({}, ...Object.values(CHOICES), LABELS)));
const CODE = /`([^`]+)`/g;
const OF_HTTP = /\b(GET|POST|PATCH|DELETE) \/|\bcurl\b/;
const OPTION = /^[a-z]+\.[a-z_]+$/;

export function forPeople(detail) {
  const isOffScreen = (sentence) =>
    OF_HTTP.test(sentence) ||
    (sentence.includes("`") &&
      [...sentence.matchAll(CODE)].every(([, name]) => OPTION.test(name) && !NAMES.has(name)));
  // The first sentence is the cause. A remedy that the page cannot follow is left out.
  const [cause, ...remedies] = detail.split(/(?<=\.) (?=[A-Z`])/);
  return [cause, ...remedies.filter((sentence) => !isOffScreen(sentence))]
    .join(" ")
    .replace(/ \(curl: [^)]*\)/g, "")
    .replace(
      /(?:the )?table `(\w+)`|(?:the |its )?`(\w+)` table/gi,
      (all, before, after) => `${/^T/.test(all) ? "The" : "the"} “${before ?? after}” table under Download`,
    )
    .replace(/(?<=column )`([^`]+)`/g, "“$1”")
    .replace(/\bto null\b/g, "to None")
    .replace(CODE, (_, name) => `“${NAMES.get(name) ?? name}”`);
}

export const problem = (detail, title) =>
  el("div.problem", { role: "alert" }, title && el("strong", title), el("p", forPeople(detail)));

export const notes = (notices) =>
  notices.length > 0 &&
  el(
    "ul.notes",
    notices.map((notice) => el("li", forPeople(notice.detail))),
  );

/** The warnings of `resource` that `other` does not have too. */
export const newNotices = (resource, other) =>
  resource.warnings.filter(({ detail }) => !other.warnings.some((old) => old.detail === detail));
