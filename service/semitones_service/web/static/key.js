// The API key. It lasts as long as the tab, and travels only in the Authorization header.

import { formDialog } from "./ui/dialogs.js";
import { el } from "./ui/dom.js";
import { field } from "./ui/forms.js";
import { problem } from "./ui/messages.js";

const STORED = `semitones-key:${location.pathname}`;
let asking = null;

export function authorization() {
  const key = sessionStorage.getItem(STORED);
  return key ? { Authorization: `Bearer ${key}` } : {};
}

export const hasKey = () => Boolean(sessionStorage.getItem(STORED));

export function forgetKey() {
  sessionStorage.removeItem(STORED);
  location.assign(location.pathname);
}

/** Resolves once a key is entered. Requests that are refused together share one question. */
export function askForKey() {
  asking ??= new Promise((resolve, reject) => {
    const input = el("input", { name: "key", type: "password", required: true, pattern: " *[!-~]+ *" });
    const accept = ({ key }) => {
      sessionStorage.setItem(STORED, key.trim());
      resolve();
    };
    const box = formDialog(
      "This service needs a key",
      accept,
      hasKey() && problem("That key is unknown, or has been revoked."),
      field("API key", input, "Ask whoever runs the service. It is forgotten when this tab closes."),
      el("button.primary", "Continue"),
    );
    box.onclose = () => reject(new Error("This service needs an API key."));
  }).finally(() => (asking = null));
  return asking;
}
