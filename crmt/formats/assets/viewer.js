"use strict";

/**
 * Draws filters and annotated documents into `element`, replacing what it holds.
 *
 * `documents` is crmt's JSON, whose offsets count code points. Links come from `crmtLinks`, which
 * `viewer_script` puts first. Returns `{visible()}`: the documents with only the mentions that
 * pass the filters. Text only ever becomes text nodes, never markup.
 */
globalThis.crmtViewer = (() => {
  const PAGE_SIZE = 25;
  const LANE_PIXELS = 4;
  const MAX_LANES = 6;
  const SET_HUES = {
    CHEBI: 65, CL: 150, GO_BP: 255, GO_CC: 200, GO_MF: 295,
    MOP: 100, NCBITaxon: 125, PR: 25, SO: 335, UBERON: 225,
  };

  function make(tag, className, ...children) {
    const node = document.createElement(tag);
    if (className) node.className = className;
    node.append(...children);
    return node;
  }

  const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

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
    const link = make("a", "crmt-id", mention.concept);
    return Object.assign(link, { href: address, target: "_blank", rel: "noopener noreferrer" });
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

  function drawConcepts(mentions, show) {
    const concepts = new Map();
    for (const mention of mentions) {
      const key = `${mention.set} ${mention.concept}`;
      concepts.set(key, { mention, count: (concepts.get(key)?.count ?? 0) + 1 });
    }
    const list = make("ul", "crmt-concepts");
    list.setAttribute("aria-label", "Concepts");
    for (const { mention, count } of [...concepts.values()].sort((a, b) => b.count - a.count)) {
      const name = make("span", "crmt-name", make("span", "", mention.label || mention.text), termLink(mention));
      const row = coloured(make("li", "", name, make("span", "crmt-count", `${count}`)), mention.set);
      const same = (other) => other.set === mention.set && other.concept === mention.concept;
      row.onmouseenter = () => show(same);
      row.onmouseleave = () => show(() => false);
      list.append(row);
    }
    return list;
  }

  function drawDocument(record, marks) {
    const article = make("article", "crmt-document");
    const { journal, year } = record.metadata ?? {};
    const facts = [journal, year, plural(record.mentions.length, "mention")].filter(Boolean);
    article.append(
      make("header", "", make("h2", "", record.id ?? ""), make("span", "", facts.join(" · "))),
      drawText(record.text, record.mentions, marks),
      make("aside", "", drawConcepts(record.mentions, (test) => highlight(article, marks, test))),
    );
    return article;
  }

  function describe(mention) {
    return coloured(make("div", "crmt-entry",
      make("strong", "", mention.label || mention.concept),
      make("span", "crmt-score", `score ${mention.score.toFixed(2)}`),
      make("span", "", termLink(mention), ` in ${mention.set}`),
      make("q", "", mention.text),
    ), mention.set);
  }

  /** The card that describes the mentions under the pointer or the keyboard's focus. */
  function attachCard(root, marks) {
    const card = make("div", "crmt-card");
    let shown = null;
    let timer;
    function hide() {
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
      card.replaceChildren(...mentions.map(describe));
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
      const mark = event.target.closest(".crmt-mark");
      if (card.contains(event.target) || (mark && mark === shown)) return;
      // The delay lets the pointer travel to the card's links.
      const act = () => (mark ? show(mark, event.clientY) : hide());
      if (shown && event.type === "mouseover") timer = setTimeout(act, 200);
      else act();
    }
    for (const type of ["mouseover", "focusin", "click"]) root.addEventListener(type, follow);
    root.addEventListener("mouseleave", hide);
    root.addEventListener("keydown", (event) => {
      if (event.key === "Escape") hide();
      if (event.key === "Enter" && event.target === shown) {
        event.preventDefault();
        card.querySelector("a")?.focus();
      }
    });
    return hide;
  }

  function drawFilters(documents, filter, summary, changed) {
    const counts = new Map();
    for (const { set } of documents.flatMap((record) => record.mentions)) {
      counts.set(set, (counts.get(set) ?? 0) + 1);
    }
    const chips = [...counts.keys()].sort().map((set) => {
      const box = Object.assign(make("input"), { type: "checkbox", checked: true, value: set });
      box.onchange = () => {
        filter.hiddenSets[box.checked ? "delete" : "add"](set);
        changed();
      };
      const count = make("span", "crmt-count", counts.get(set).toLocaleString("en"));
      return coloured(make("label", "crmt-chip", box, set, count), set);
    });
    const slider = Object.assign(make("input"), { type: "range", min: 0, max: 1, step: 0.01, value: 0 });
    const figure = make("span", "crmt-figure", "0.00");
    slider.oninput = () => {
      filter.minScore = slider.valueAsNumber;
      figure.textContent = filter.minScore.toFixed(2);
      changed();
    };
    const threshold = make("label", "crmt-slider", "Lowest score", slider, figure);
    return make("div", "crmt-filters", make("div", "", ...chips), make("div", "", summary, threshold));
  }

  return function crmtViewer(element, documents) {
    const filter = { hiddenSets: new Set(), minScore: 0 };
    const passes = (each) => !filter.hiddenSets.has(each.set) && each.score >= filter.minScore;
    const visible = () => documents.map((each) => ({ ...each, mentions: each.mentions.filter(passes) }));
    const marks = new WeakMap();
    const summary = make("p", "crmt-summary");
    const list = make("div");
    const more = Object.assign(make("button", "crmt-more"), { type: "button" });
    const root = make("div", "crmt-viewer", drawFilters(documents, filter, summary, draw), list, more);
    const hideCard = attachCard(root, marks);
    let drawn = PAGE_SIZE;

    function draw() {
      hideCard();
      const records = visible();
      const mentions = records.reduce((sum, record) => sum + record.mentions.length, 0);
      summary.textContent = `${plural(mentions, "mention")} in ${plural(records.length, "document")}`;
      list.replaceChildren(...records.slice(0, drawn).map((record) => drawDocument(record, marks)));
      more.hidden = drawn >= records.length;
      more.textContent = `Show more (${plural(records.length - drawn, "document")} left)`;
    }

    summary.setAttribute("role", "status");
    more.onclick = () => {
      drawn *= 2;
      draw();
    };
    draw();
    element.replaceChildren(root);
    return { visible };
  };
})();
