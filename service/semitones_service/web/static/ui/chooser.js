// The files that a person chose or dropped, as `[path, file]` pairs.

import { button, el } from "./dom.js";

export function chooser(text, properties, onFiles, look) {
  const input = el("input", { type: "file", hidden: true, ...properties });
  input.onchange = () => {
    const files = [...input.files].map((file) => [file.webkitRelativePath || file.name, file]);
    input.value = "";
    if (files.length) onFiles(files);
  };
  return [input, button(text, () => input.click(), look)];
}

export async function dropped(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesUnder(entry) : [[item.getAsFile().name, item.getAsFile()]];
  });
  return (await Promise.all(found)).flat();
}

async function filesUnder(entry) {
  if (entry.isFile) {
    return [[entry.fullPath.slice(1), await new Promise((...ends) => entry.file(...ends))]];
  }
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const batch = await new Promise((...ends) => reader.readEntries(...ends));
    if (!batch.length) return files;
    for (const child of batch) files.push(...(await filesUnder(child)));
  }
}
