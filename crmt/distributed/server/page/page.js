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

async function request(path, body) {
  const token = byId("token").value.trim();
  // A browser refuses to send other characters in a header.
  if (/[^!-~]/.test(token)) throw new Error("That is not this server's token: a token is one word of ASCII.");
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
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

/** The concepts that a typed id or name may mean. */
async function lookUp(typed) {
  if (/^\S+:\S+$/.test(typed)) {
    const { id, label, set } = await request(`concepts/${encodeURIComponent(typed)}`);
    return [{ concept: id, label, set }];
  }
  const { results } = await request("ground", { names: [typed] });
  return results[0].candidates;
}

function setBusy(isBusy) {
  // Not `disabled`, which would take the keyboard's focus away.
  byId("annotate").ariaDisabled = results.ariaBusy = isBusy;
  byId("progress").textContent = isBusy ? "Annotating…" : "";
}

/** A failure leaves the last result in place. Filters and corrections carry over. */
async function annotate(text) {
  if (results.ariaBusy === "true") return;
  setBusy(true);
  byId("problem").textContent = "";
  try {
    const record = await request("annotate", { text });
    viewer = crmtViewer(results, [record], { state: viewer?.state, lookUp });
    byId("downloads").hidden = false;
  } catch (error) {
    byId("problem").textContent = error.message;
  }
  setBusy(false);
}

/** The same table as `crmt annotate --format tsv` writes. */
function toTsv({ id, mentions }) {
  const columns = mentions.some((mention) => "negated" in mention) ? [...COLUMNS, "negated"] : COLUMNS;
  const rows = mentions.map((mention) => {
    const { spans } = mention;
    const row = { ...mention, doc_id: id, start: spans[0][0], end: spans.at(-1)[1], spans: JSON.stringify(spans) };
    return columns.map((column) => row[column]);
  });
  return crmtTsv([columns, ...rows]);
}

const download = (name, write) => crmtDownload(name, write(viewer.visible()[0]));

form.onsubmit = (event) => {
  event.preventDefault();
  annotate(byId("text").value);
};
byId("text").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
};
byId("example").onclick = () => {
  // What was typed stays in the box.
  if (!byId("text").value.trim()) byId("text").value = EXAMPLE;
  annotate(EXAMPLE);
};
byId("json").onclick = () => download("mentions.json", JSON.stringify);
byId("tsv").onclick = () => download("mentions.tsv", toTsv);
