"use strict";

const EXAMPLE =
  "Mice that lack Pax6 have small eyes and a thin cerebral cortex. In the embryonic retina, " +
  "rod and cone photoreceptors fail to differentiate, and neurons die by apoptosis. " +
  "Retinoic acid restores transcription of the gene: the protein enters the nucleus, binds an " +
  "enhancer in the first intron, and promotes cell proliferation. In zebrafish, mutant embryos " +
  "also have fewer red and white blood cells, and calcium builds up in their mitochondria.";
const COLUMNS = ["doc_id", "set", "concept", "label", "start", "end", "spans", "text", "score"];

const byId = (id) => document.getElementById(id);
const form = document.querySelector("form");
const results = document.querySelector("main");
let viewer = null;

async function fetchDocument(text) {
  const token = byId("token").value.trim();
  const response = await fetch("annotate", {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify({ text }),
  }).catch(() => {
    throw new Error("The server does not answer. Is it still running?");
  });
  if (response.ok) return response.json();
  if (response.status === 401) {
    byId("token-field").hidden = false;
    byId("token").select();
    throw new Error(token ? "That is not this server's token." : "This server needs its token.");
  }
  if (response.status === 503) throw new Error("The server is busy. Try again in a moment.");
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server failed (status ${response.status}).`);
}

async function annotate(event) {
  event.preventDefault();
  if (byId("annotate").disabled) return;
  byId("annotate").disabled = true;
  byId("problem").textContent = "";
  try {
    viewer = crmtViewer(results, [await fetchDocument(byId("text").value)]);
  } catch (error) {
    viewer = null;
    results.replaceChildren();
    byId("problem").textContent = error.message;
  }
  byId("downloads").hidden = !viewer;
  byId("annotate").disabled = false;
}

/** A spreadsheet must take users' text as text, never as a formula or as several cells. */
function cell(value) {
  const text = String(value).replace(/[\t\r\n]/g, " ");
  const inert = /^\s*[=+\-@]/.test(text) ? `'${text}` : text;
  return inert.includes('"') ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** The same table as `crmt annotate --format tsv` writes. */
function toTsv({ id, mentions }) {
  const rows = mentions.map((mention) => {
    const { spans } = mention;
    const row = { ...mention, doc_id: id, start: spans[0][0], end: spans.at(-1)[1], spans: JSON.stringify(spans) };
    return COLUMNS.map((column) => cell(row[column]));
  });
  return [COLUMNS, ...rows].map((row) => row.join("\t")).join("\n");
}

function download(name, write) {
  const href = URL.createObjectURL(new Blob([write(viewer.visible()[0]), "\n"]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

form.onsubmit = annotate;
byId("text").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
};
byId("example").onclick = () => {
  byId("text").value = EXAMPLE;
  form.requestSubmit();
};
byId("json").onclick = () => download("mentions.json", JSON.stringify);
byId("tsv").onclick = () => download("mentions.tsv", toTsv);
