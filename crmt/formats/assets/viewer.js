"use strict";

/**
 * Draws filters and annotated documents into `element`, replacing what it holds.
 *
 * `documents` is crmt's JSON, whose offsets count code points. Links come from `crmtLinks`, which
 * `viewer_script` puts first. Returns `{visible(), state}`: the documents with only the mentions
 * that pass the filters, and the filters and corrections, which `options.state` carries over to the
 * next call. `options.lookUp(text)` gives the concepts that an id or a name may mean.
 * Text only ever becomes text nodes, never markup.
 */
globalThis.crmtViewer = (() => {
  const PAGE_SIZE = 25;
  const LANE_PIXELS = 4;
  const MAX_LANES = 6;
  const SET_HUES = {
    CHEBI: 65, CL: 150, GO_BP: 255, GO_CC: 200, GO_MF: 295,
    MOP: 100, NCBITaxon: 125, PR: 25, SO: 335, UBERON: 225,
    CHEMICAL: 80, DISEASE: 5, GENE: 275, PHENOTYPE: 315, SPECIES: 170,
  };
  const MOST_CONCEPTS = 200;
  const SET_NAMES = {
    CHEBI: "chemicals", CL: "cell types", GO_BP: "biological processes", GO_CC: "cellular components",
    GO_MF: "molecular functions", MOP: "chemical reactions", NCBITaxon: "organisms", PR: "proteins",
    SO: "sequence features", UBERON: "anatomy",
  };

  function make(tag, className, ...children) {
    const node = document.createElement(tag);
    if (className) node.className = className;
    node.append(...children);
    return node;
  }

  const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

  function button(label, onclick, className = "crmt-button") {
    return Object.assign(make("button", className, label), { type: "button", onclick });
  }

  /** What a set's code stands for; nothing if it is a word already. */
  function nameOf(set) {
    const core = set.replace(/_EXT$/, "");
    return Object.hasOwn(SET_NAMES, core) ? SET_NAMES[core] + (core === set ? "" : ", extended") : "";
  }

  /** A set has the same colour on every page. An extension is a darker form of its core set. */
  function colourOf(set) {
    const core = set.replace(/_EXT$/, "");
    const hashed = [...core].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 0);
    const hue = Object.hasOwn(SET_HUES, core) ? SET_HUES[core] : hashed;
    const lightness = (core === "UBERON" || core === "NCBITaxon" ? 0.74 : 0.63) - (core === set ? 0 : 0.16);
    return `oklch(${lightness} 0.17 ${hue})`;
  }

  function coloured(node, set) {
    node.style.setProperty("--set", colourOf(set));
    return node;
  }

  function termLink(mention) {
    const [, prefix, local] = /^([\w.-]+):([^/].*)$/.exec(mention.concept) ?? [];
    const known = prefix && Object.hasOwn(crmtLinks.bases, prefix.toLowerCase());
    const base = known ? crmtLinks.bases[prefix.toLowerCase()] : `${crmtLinks.obo}${prefix}_`;
    const address = prefix ? base + encodeURIComponent(local) : mention.concept;
    if (!/^https?:\/\//.test(address)) return make("span", "crmt-id", mention.concept);
    return outLink(mention.concept, address);
  }

  function outLink(label, href) {
    return Object.assign(make("a", "crmt-id", label), { href, target: "_blank", rel: "noopener noreferrer" });
  }

  /** Gives each mention the highest underline that is free along its whole extent. */
  function placeInLanes(mentions) {
    const placed = mentions.map((mention) => ({
      mention, start: mention.spans[0][0], end: mention.spans.at(-1)[1],
    }));
    placed.sort((a, b) => a.start - b.start || b.end - a.end);
    const laneEnds = [];
    for (const item of placed) {
      const free = laneEnds.findIndex((end) => end <= item.start);
      item.lane = free < 0 ? laneEnds.length : free;
      laneEnds[item.lane] = item.end;
    }
    return placed;
  }

  /** Solid under a mention's words, dotted under the gaps of a discontinuous one. */
  function underline(item, solid) {
    const colour = colourOf(item.mention.set);
    const paint = solid
      ? `linear-gradient(${colour}, ${colour})`
      : `repeating-linear-gradient(90deg, ${colour} 0 2px, transparent 2px 5px)`;
    const lane = Math.min(item.lane, MAX_LANES - 1);
    return `${paint} 0 calc(100% - ${(MAX_LANES - 1 - lane) * LANE_PIXELS}px) / 100% 3px no-repeat`;
  }

  /** The text, cut wherever a span starts or ends. `marks` learns each piece's mentions. */
  function drawText(text, mentions, marks) {
    const characters = Array.from(text);
    const placed = placeInLanes(mentions);
    const edges = new Set([0, characters.length, ...mentions.flatMap((each) => each.spans.flat())]);
    const cuts = [...edges].sort((a, b) => a - b);
    const body = make("div", "crmt-text");
    const lanes = placed.reduce((most, item) => Math.max(most, item.lane + 1), 1);
    body.style.setProperty("--lanes", Math.min(lanes, MAX_LANES));
    let open = [];
    let next = 0;
    cuts.slice(0, -1).forEach((start, index) => {
      while (next < placed.length && placed[next].start <= start) open.push(placed[next++]);
      open = open.filter((item) => item.end > start);
      const words = characters.slice(start, cuts[index + 1]).join("");
      if (!open.length) return body.append(words);
      const solid = open.filter((item) => item.mention.spans.some(([a, b]) => a <= start && start < b));
      const lines = make("span", "crmt-lines", words);
      lines.style.background = open.map((item) => underline(item, solid.includes(item))).join(", ");
      if (!solid.length) return body.append(lines);
      const mark = coloured(make("mark", "crmt-mark", lines), solid.at(-1).mention.set);
      mark.classList.toggle("crmt-negated", solid.some((item) => item.mention.negated));
      if (solid.some((item) => item.start === start)) mark.tabIndex = 0;
      marks.set(mark, solid.map((item) => item.mention));
      body.append(mark);
    });
    return body;
  }

  function highlight(article, marks, isChosen) {
    for (const mark of article.querySelectorAll(".crmt-mark")) {
      mark.classList.toggle("crmt-chosen", marks.get(mark).some(isChosen));
    }
  }

  const keyOf = (mention) => `${mention.set} ${mention.concept}`;

  /** Each concept of some documents, with its mentions and documents counted, the commonest first. */
  function countConcepts(records) {
    const concepts = new Map();
    for (const record of records) {
      for (const mention of record.mentions) {
        const own = concepts.get(keyOf(mention)) ?? { mention, count: 0, records: new Set() };
        own.count += 1;
        own.records.add(record);
        concepts.set(keyOf(mention), own);
      }
    }
    return [...concepts.values()].sort((a, b) => b.records.size - a.records.size || b.count - a.count);
  }

  function drawConcepts(record, show) {
    const list = make("ul", "crmt-concepts");
    list.setAttribute("aria-label", "Concepts");
    for (const { mention, count } of countConcepts([record])) {
      const name = make("span", "crmt-name", make("span", "", mention.label || mention.text), termLink(mention));
      const row = coloured(make("li", "", name, make("span", "crmt-count", `${count}`)), mention.set);
      row.onmouseenter = () => show((other) => keyOf(other) === keyOf(mention));
      row.onmouseleave = () => show(() => false);
      list.append(row);
    }
    return list;
  }

  function drawDocument(record, marks) {
    const article = make("article", "crmt-document");
    const { journal, year } = record.metadata ?? {};
    const facts = [journal, year, plural(record.mentions.length, "mention")].filter(Boolean);
    const title = Object.assign(make("a", "", record.id ?? ""), { href: `#${new URLSearchParams({ doc: record.id })}` });
    const header = make("header", "", make("h2", "", title), make("span", "", facts.join(" · ")));
    // Only PubMed's readers give a numbered document a journal.
    if (journal && /^\d+$/.test(record.id)) header.append(outLink("PubMed", `https://pubmed.ncbi.nlm.nih.gov/${record.id}/`));
    article.tabIndex = -1;
    article.append(
      header,
      drawText(record.text, record.mentions, marks),
      make("aside", "", drawConcepts(record, (test) => highlight(article, marks, test))),
    );
    return article;
  }

  function describe(mention, actions) {
    const set = [mention.set, nameOf(mention.set)].filter(Boolean).join(", ");
    const notes = [mention.negated && "negated", ...(mention.mapped ?? [])].filter(Boolean);
    return coloured(make("div", "crmt-entry",
      make("strong", "", mention.label || mention.concept),
      make("span", "crmt-score", `score ${mention.score.toFixed(2)}`),
      make("span", "", termLink(mention), ` in ${set}`),
      make("span", "", make("q", "", mention.text), ...notes.map((note) => ` · ${note}`)),
      actions(mention),
    ), mention.set);
  }

  /** The card that describes the mentions under the pointer or the keyboard's focus. */
  function attachCard(root, marks, actions) {
    const card = make("div", "crmt-card");
    let shown = null;
    let timer;
    let isQuiet = false;
    const isEditing = () => card.querySelector("form") !== null && card.isConnected;
    /** Gives the focus back without opening the card again. */
    function focusQuietly(mark) {
      isQuiet = true;
      if (mark.tabIndex < 0) mark.tabIndex = -1;
      mark.focus({ preventScroll: true });
      isQuiet = false;
    }
    function hide() {
      if (card.contains(document.activeElement)) focusQuietly(shown);
      if (shown) highlight(shown.closest("article"), marks, () => false);
      shown = null;
      card.remove();
    }
    function show(mark, pointerY) {
      hide();
      if (!mark.isConnected) return;
      shown = mark;
      const mentions = marks.get(mark);
      highlight(mark.closest("article"), marks, (mention) => mentions.includes(mention));
      card.replaceChildren(...mentions.map((mention) => describe(mention, actions)));
      root.append(card);
      const boxes = [...mark.getClientRects()];
      const box = boxes.find((each) => pointerY <= each.bottom) ?? boxes.at(-1);
      const frame = root.getBoundingClientRect();
      const below = box.bottom + 8 + card.offsetHeight < innerHeight || box.top < card.offsetHeight;
      card.style.left = `${Math.max(0, Math.min(box.left - frame.left, frame.width - card.offsetWidth))}px`;
      card.style.top = `${(below ? box.bottom + 8 : box.top - card.offsetHeight - 4) - frame.top}px`;
    }
    function follow(event) {
      clearTimeout(timer);
      if (isQuiet || (event.type === "mouseover" && isEditing())) return;
      const mark = event.target.closest(".crmt-mark");
      if (event.composedPath().includes(card) || (mark && mark === shown)) return;
      // The delay lets the pointer travel to the card's links.
      const act = () => (mark ? show(mark, event.clientY) : hide());
      if (shown && event.type === "mouseover") timer = setTimeout(act, 200);
      else act();
    }
    for (const type of ["mouseover", "focusin", "click"]) root.addEventListener(type, follow);
    root.addEventListener("mouseleave", () => isEditing() || hide());
    root.addEventListener("keydown", (event) => {
      if (event.key === "Escape") hide();
      if (event.key === "Enter" && marks.has(event.target)) {
        event.preventDefault();
        if (event.target !== shown) show(event.target);
        card.querySelector("a, button").focus();
      }
    });
    return hide;
  }

  /** A chip for each set, a search box and a slider. `update` gives the chips their counts. */
  function drawFilters(documents, state, summary, changed) {
    const mentions = documents.flatMap((record) => record.mentions);
    const counts = new Map([...new Set(mentions.map(({ set }) => set))].sort().map((set) => [set, make("span", "crmt-count")]));
    const chips = [...counts].map(([set, count]) => {
      const box = Object.assign(make("input"), { type: "checkbox", checked: !state.hiddenSets.has(set), value: set });
      box.onchange = () => {
        state.hiddenSets[box.checked ? "delete" : "add"](set);
        changed();
      };
      return coloured(make("label", "crmt-chip", box, set, make("span", "crmt-meaning", nameOf(set)), count), set);
    });
    // Lower scores were left out before the viewer got the documents.
    const min = Math.floor(100 * mentions.reduce((least, { score }) => Math.min(least, score), 0.99) + 1e-6) / 100;
    const slider = Object.assign(make("input"), { type: "range", min, max: 1, step: 0.01 });
    slider.value = Math.max(min, state.minScore);
    const figure = make("span", "crmt-figure", slider.valueAsNumber.toFixed(2));
    slider.oninput = () => {
      state.minScore = slider.valueAsNumber > min ? slider.valueAsNumber : 0;
      figure.textContent = slider.valueAsNumber.toFixed(2);
      changed();
    };
    const search = Object.assign(make("input", "crmt-input"), { type: "search", placeholder: "Search ids, text and concepts", hidden: documents.length < 2 });
    search.setAttribute("aria-label", "Search");
    search.oninput = () => {
      state.search = search.value;
      changed();
    };
    const threshold = make("label", "crmt-slider", "Lowest score", slider, figure);
    const element = make("div", "crmt-filters", make("div", "", ...chips), make("div", "", search, summary, threshold));
    function update(records) {
      const totals = new Map();
      for (const { set } of records.flatMap((record) => record.mentions)) totals.set(set, (totals.get(set) ?? 0) + 1);
      for (const [set, count] of counts) count.textContent = (totals.get(set) ?? 0).toLocaleString("en");
      search.value = state.search;
    }
    return { element, update };
  }

  /** The list of all the concepts that are showing. Choosing one shows its documents alone. */
  function drawIndex(state, changed) {
    const [heading, list] = [make("summary"), make("ul")];
    const element = make("details", "crmt-index", heading, list);
    let records = [];
    function draw() {
      const words = searchWords(state);
      const all = countConcepts(records);
      const isNamed = ({ mention }) => words.every((word) => `${mention.concept} ${mention.label}`.toLowerCase().includes(word));
      const concepts = [...all.filter(isNamed), ...all.filter((each) => !isNamed(each))];
      const cut = all.length > MOST_CONCEPTS ? `: the first ${MOST_CONCEPTS}; search for others` : "";
      heading.textContent = plural(all.length, "concept") + (element.open ? cut : "");
      const focused = list.contains(document.activeElement) && document.activeElement.value;
      list.replaceChildren(...concepts.slice(0, element.open ? MOST_CONCEPTS : 0).map(({ mention, count, records }) => {
        const choose = button(mention.label || mention.text, () => {
          state.concept = state.concept && keyOf(state.concept) === keyOf(mention) ? null : mention;
          changed();
        }, "crmt-choice");
        choose.value = keyOf(mention);
        choose.setAttribute("aria-pressed", state.concept !== null && keyOf(state.concept) === choose.value);
        const figures = `${plural(records.size, "document")}, ${plural(count, "mention")}`;
        return coloured(make("li", "", choose, make("span", "", termLink(mention), " ", make("span", "crmt-count", figures))), mention.set);
      }));
      [...list.querySelectorAll("button")].find((each) => each.value === focused)?.focus();
    }
    element.ontoggle = draw;
    return { element, update(shown) { records = shown; draw(); } };
  }

  const searchWords = (state) => state.search.toLowerCase().split(/\s+/).filter(Boolean);

  return function crmtViewer(element, documents, options = {}) {
    const state = options.state ?? { hiddenSets: new Set(), minScore: 0, search: "", concept: null, corrections: [] };
    const marks = new WeakMap();
    const summary = make("p", "crmt-summary");
    const list = make("div");
    const more = button("", showMore, "crmt-button crmt-more");
    const everything = button("", () => refilter({ concept: null }));
    const filters = drawFilters(documents, state, summary, refilter);
    const index = drawIndex(state, refilter);
    const known = countConcepts(documents).map(({ mention }) => mention);
    const corrections = crmtCorrections({ make, button, plural }, state.corrections, known, options.lookUp, draw);
    const root = make("div", "crmt-viewer", filters.element, corrections.element, index.element, list, more);
    const hideCard = attachCard(root, marks, corrections.actions);
    const searched = documents.map(({ id, text, mentions }) =>
      [id, text, ...mentions.map(({ concept, label }) => `${concept} ${label}`)].join(" ").toLowerCase());
    const articles = new Map();
    let drawn = PAGE_SIZE;
    let shown = [];

    /** The documents that pass the search, with their mentions as corrected. All sets are kept. */
    function found() {
      const words = searchWords(state);
      return documents.flatMap((record, number) => {
        if (!words.every((word) => searched[number].includes(word))) return [];
        const mentions = corrections.apply(record.mentions).filter(({ score }) => score >= state.minScore);
        return [{ ...record, mentions, number }];
      });
    }

    function narrowed(records) {
      const hides = documents.length > 1 && (state.hiddenSets.size > 0 || state.minScore > 0);
      return records
        .map((record) => ({ ...record, mentions: record.mentions.filter(({ set }) => !state.hiddenSets.has(set)) }))
        .filter(({ mentions }) => mentions.length > 0 || !hides);
    }

    const hasConcept = ({ mentions }) => !state.concept || mentions.some((each) => keyOf(each) === keyOf(state.concept));

    /** A document is drawn again only when its mentions have changed. */
    function articleOf(record) {
      const content = JSON.stringify(record.mentions);
      if (articles.get(record.number)?.content !== content) {
        articles.set(record.number, { content, article: drawDocument(record, marks) });
      }
      return articles.get(record.number).article;
    }

    function draw() {
      hideCard();
      const focused = [...list.children].findIndex((article) => article.contains(document.activeElement));
      const records = found().filter(hasConcept);
      shown = narrowed(records).filter(hasConcept);
      filters.update(records);
      index.update(shown);
      const mentions = shown.reduce((sum, record) => sum + record.mentions.length, 0);
      const outOf = shown.length < documents.length ? ` of ${documents.length.toLocaleString("en")}` : "";
      summary.textContent = `${plural(mentions, "mention")} in ${plural(shown.length, "document")}${outOf}`;
      everything.hidden = !state.concept;
      everything.textContent = `Only with ${state.concept?.label || state.concept?.concept} ✕`;
      const wanted = shown.slice(0, drawn).map(articleOf);
      if (wanted.length !== list.children.length || wanted.some((each, at) => each !== list.children[at])) {
        list.replaceChildren(...wanted);
        list.children[focused]?.focus({ preventScroll: true });
      }
      more.hidden = drawn >= shown.length;
      more.textContent = `Show more (${plural(shown.length - drawn, "document")} left)`;
    }

    function refilter(changes) {
      Object.assign(state, changes);
      drawn = PAGE_SIZE;
      draw();
    }

    function showMore() {
      const first = drawn;
      drawn *= 2;
      draw();
      list.children[first].focus();
    }

    /** Goes to the document that the address names, as in report.html#doc=12345. */
    function followLink() {
      const id = new URLSearchParams(location.hash.slice(1)).get("doc");
      if (!root.isConnected || !documents.some((record) => record.id === id)) return;
      if (!shown.some((record) => record.id === id)) refilter({ search: "", concept: null });
      const position = shown.findIndex((record) => record.id === id);
      drawn = Math.max(drawn, position + 1);
      draw();
      list.children[position]?.scrollIntoView();
      list.children[position]?.focus({ preventScroll: true });
    }

    summary.setAttribute("role", "status");
    summary.after(everything);
    index.element.hidden = documents.length < 2;
    draw();
    element.replaceChildren(root);
    globalThis.onhashchange = followLink;
    followLink();
    return { state, visible: () => shown.map(({ number, ...record }) => record) };
  };
})();
