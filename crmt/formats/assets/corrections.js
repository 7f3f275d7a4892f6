"use strict";

/** A spreadsheet must take users' text as text, never as a formula or as several cells. */
globalThis.crmtTsv = (rows) => {
  function cell(value) {
    const text = String(value).replace(/[\t\r\n]/g, " ");
    const inert = /^\s*[=+\-@]/.test(text) ? `'${text}` : text;
    return inert.includes('"') ? `"${inert.replaceAll('"', '""')}"` : inert;
  }
  return rows.map((row) => row.map(cell).join("\t")).join("\n");
};

globalThis.crmtDownload = (name, text) => {
  const href = URL.createObjectURL(new Blob([text, "\n"]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
};

/**
 * Blocking and relinking mentions in the viewer, and saving that as an overrides file.
 *
 * `made` is the list of corrections, which this changes. Each has the `mention` as it was found
 * and, unless it blocks it, the `target` mention's fields. `known` are mentions of the documents.
 */
globalThis.crmtCorrections = ({ make, button, plural }, made, known, lookUp, changed) => {
  const originals = new WeakMap();
  const wording = ({ set, text }) => `${set} ${text.toLowerCase().replace(/\s+/g, " ")}`;
  const prefix = (id) => id.split(":")[0].toLowerCase();
  const covers = ({ mention, target }, other) =>
    wording(mention) === wording(other) && Boolean(target || mention.concept === other.concept);
  const count = make("span");
  const element = make("div", "crmt-corrections", count,
    button("Undo", () => commit(() => made.pop())),
    button("Save overrides", () => crmtDownload("overrides.tsv", crmtTsv(rows()))),
  );

  /** The latest correction of a wording counts. */
  function rows() {
    const current = made.filter((each, at) => !made.slice(at + 1).some((later) => wording(later.mention) === wording(each.mention) && (later.target || each.target || covers(later, each.mention))));
    return [["action", "text", "concept", "set"], ...current.flatMap(({ mention, target }) => {
      const block = ["block", mention.text, mention.concept, mention.set];
      if (!target) return [block];
      const link = ["link", mention.text, target.concept, target.set ?? ""];
      return target.set === mention.set || target.concept === mention.concept ? [link] : [block, link];
    })];
  }

  function apply(mentions) {
    if (!made.length) return mentions;
    return mentions.flatMap((mention) => {
      const correction = made.findLast((each) => covers(each, mention));
      if (!correction) return [mention];
      if (!correction.target) return [];
      const { concept, label, set } = correction.target;
      const relinked = { ...mention, concept, label, set: set ?? mention.set, score: 1, mapped: undefined };
      originals.set(relinked, mention);
      return [relinked];
    });
  }

  function commit(change) {
    change();
    count.textContent = plural(made.length, "correction");
    element.hidden = !made.length;
    changed();
  }

  /** What a typed id or name may mean. Without a server, an id that no document has is trusted. */
  async function choices(typed, mention) {
    if (lookUp) return lookUp(typed);
    const lower = typed.toLowerCase();
    const named = known.filter(({ concept, label }) => [concept.toLowerCase(), label.toLowerCase()].includes(lower));
    if (named.length || !/^[\w.-]+:\S+$/.test(typed)) return named;
    return [{ concept: typed, label: "", set: prefix(typed) === prefix(mention.concept) ? mention.set : undefined }];
  }

  function relinkForm(mention) {
    const input = Object.assign(make("input", "crmt-input"), { placeholder: "The right id, or its name" });
    input.setAttribute("aria-label", "The right concept");
    const answer = make("div", "crmt-answer");
    answer.setAttribute("aria-live", "polite");
    const link = (target) => commit(() => made.push({ mention, target }));
    // No submit event: a report may be shown where forms are not allowed.
    async function search() {
      const typed = input.value.trim();
      try {
        const found = typed ? await choices(typed, mention) : [];
        const exact = found.find(({ concept }) => concept.toLowerCase() === typed.toLowerCase());
        if (exact) return link(exact);
        const offers = found.map((each) => button(`${each.label} (${each.concept})`, () => link(each)));
        answer.replaceChildren(...(offers.length ? offers : ["No such concept. Give an id, such as CL:0000540."]));
      } catch (error) {
        answer.replaceChildren(error.message);
      }
    }
    input.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      search();
    };
    return make("form", "", input, button("Link", search), answer);
  }

  function actions(shown) {
    const mention = originals.get(shown) ?? shown;
    const row = make("div", "crmt-actions",
      button("Block", () => commit(() => made.push({ mention }))),
      button("Relink", () => {
        row.append(relinkForm(mention));
        row.querySelector("input").focus();
        for (const each of row.querySelectorAll(":scope > button")) each.remove();
      }),
    );
    return row;
  }

  count.textContent = plural(made.length, "correction");
  element.hidden = !made.length;
  return { element, apply, actions };
};
