// Uploads. They show above every screen, and go on while the person looks at another.

import * as address from "../address.js";
import * as api from "../api.js";
import { SKIPPED_FILES } from "../rules.js";
import { closer, el, fill } from "../ui/dom.js";
import { keepingFocus } from "../ui/focus.js";
import { problem } from "../ui/messages.js";
import { showProgress } from "../ui/progress.js";
import { bytes, counted, when } from "../ui/words.js";

const LONGEST_NAME = 200;
const SKIPPED = new RegExp(SKIPPED_FILES, "i");
const SHEET = /\.(csv|xlsx)$/i;
const tray = document.querySelector("#uploads");

/** Tells `uploaded` when a dataset has arrived. */
export const uploads = new EventTarget();

/** `files` are `[path, file]` pairs. The dataset is opened, unless the screen of `signal` was left. */
export async function upload(files, signal) {
  const wanted = files.length === 1 ? files : files.filter(([path]) => !SKIPPED.test(path));
  const row = tray.appendChild(el("div.upload"));
  const dismiss = () => keepingFocus(document.body, () => row.remove());
  const stop = new AbortController();
  try {
    if (!wanted.length) throw new Error("There is no matrix among these files.");
    const name = nameOf(wanted.map(([path]) => path)).slice(0, LONGEST_NAME);
    const move = showProgress(row, `Uploading ${name}`, () => stop.abort());
    const onProgress = (sent, all) => move({ fraction: sent / all, text: `${bytes(sent)} of ${bytes(all)}` });
    const { id } = await api.upload("datasets", { name }, bodyOf(wanted), onProgress, stop.signal);
    if (signal.aborted) {
      const link = el("a", { href: address.href({ dataset: id }), onclick: dismiss }, name);
      fill(row, el("p", { role: "status" }, link, " is uploaded."), closer(dismiss, "Dismiss"));
    } else {
      dismiss();
      address.go({ dataset: id });
    }
    uploads.dispatchEvent(new Event("uploaded"));
  } catch (error) {
    if (stop.signal.aborted) return dismiss();
    fill(row, problem(error.message, "The upload failed"), closer(dismiss, "Dismiss"));
  }
}

function bodyOf(files) {
  if (files.length === 1) return files[0][1];
  const body = new FormData();
  for (const [path, file] of files) body.append("files", file, path);
  return body;
}

/** The file or folder; or the words with which all the names begin; or else the time. */
function nameOf(paths) {
  const tops = [...new Set(paths.map((path) => path.split("/")[0]))];
  const data = tops.filter((name) => !SHEET.test(name));
  const names = data.length ? data : tops;
  if (names.length === 1) return names[0];
  const words = names[0].split(/(?<=[_.\- ])/);
  while (!names.every((name) => name.startsWith(words.join("")))) words.pop();
  return words.join("").slice(0, -1) || `${counted(paths.length, "file")} of ${when(Date.now())}`;
}

addEventListener("beforeunload", (event) => tray.querySelector("progress") && event.preventDefault());
