"use strict";
// The page is complete without this script. It adds the explorer and a few conveniences.

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function startTooltips() {
  const tooltip = Object.assign(document.createElement("div"), { id: "tooltip", hidden: true });
  document.body.append(tooltip);
  // The browser's own tooltips are slow and never appear on touch, so they give way to this one.
  for (const title of all(".picture title")) {
    title.parentNode.dataset.tip = title.textContent;
    title.remove();
  }
  const follow = (event) => {
    const tip = event.target.dataset?.tip;
    tooltip.hidden = !tip;
    if (!tip) return;
    tooltip.textContent = tip;
    const room = document.documentElement.clientWidth - tooltip.offsetWidth - 8;
    tooltip.style.left = `${Math.max(8, Math.min(event.clientX + 12, room))}px`;
    tooltip.style.top = `${Math.max(8, event.clientY - tooltip.offsetHeight - 12)}px`;
  };
  addEventListener("pointermove", follow);
  addEventListener("pointerdown", follow);
  addEventListener("scroll", () => (tooltip.hidden = true));
}

function unfoldWhenNeeded() {
  let folded = [];
  addEventListener("beforeprint", () => {
    folded = all("details:not([open])");
    for (const details of folded) details.open = true;
  });
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)));
  const reveal = () => {
    const closed = all("details:not([open]):has(:target)");
    for (const details of closed) details.open = true;
    if (closed.length) document.querySelector(":target").scrollIntoView();
  };
  addEventListener("hashchange", reveal);
  reveal();
}

function markCurrentSection() {
  const links = all("nav a[href^='#']");
  const mark = () => {
    const reached = (link) => byId(link.getAttribute("href").slice(1))?.getBoundingClientRect().top < 120;
    // The last sections are too short ever to reach the top.
    const atEnd = scrollY > 0 && innerHeight + scrollY >= document.documentElement.scrollHeight - 2;
    const asked = links.find((link) => link.hash === location.hash && !reached(link));
    const current = atEnd ? (asked ?? links.at(-1)) : (links.findLast(reached) ?? links[0]);
    for (const link of links) link.ariaCurrent = link === current ? "true" : null;
    // On a phone the list is a strip, which scrolls sideways.
    if (current) current.closest("nav").scrollLeft = current.offsetLeft - 100;
  };
  addEventListener("scroll", mark, { passive: true });
  addEventListener("hashchange", mark);
  mark();
}

// Bayes' rule at another prevalence: the only arithmetic that the page does.
function whatIf(recall, fpr, prevalence, costFp, costFn) {
  const [tp, fn] = [recall * prevalence, (1 - recall) * prevalence];
  const [fp, tn] = [fpr * (1 - prevalence), (1 - fpr) * (1 - prevalence)];
  return { cost: costFp * fp + costFn * fn, ppv: tp / (tp + fp), npv: tn / (tn + fn) };
}

function writeShare(share) {
  if (Number.isNaN(share)) return "undefined";
  if (share > 0.9995 && share < 1) return ">0.999";
  return share > 0 && share < 0.0005 ? "<0.001" : share.toFixed(3);
}

// Draws the chosen model's cutoff on a chart, and its curve if the chart does not have it.
function chartMarker(name, xMetric, yMetric) {
  const picture = document.querySelector(`#chart-${name} .picture`);
  const [left, right, bottom, top] = picture.dataset.corners.split(" ").map(Number);
  const svg = picture.firstElementChild;
  const [line, ring] = ["polyline", "circle"].map((tag) => {
    const element = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    element.classList.add("explored");
    return element;
  });
  ring.setAttribute("r", 9);
  return (curve, at) => {
    const points = curve.position[xMetric].map((x, index) => {
      const y = curve.position[yMetric][index];
      return x === null || y === null ? null : [left + x * (right - left), bottom + y * (top - bottom)];
    });
    line.setAttribute("points", curve.drawn ? "" : points.filter(Boolean).join(" "));
    line.style.stroke = curve.colour;
    ring.style.display = points[at] ? "" : "none";
    ring.setAttribute("cx", points[at]?.[0] ?? 0);
    ring.setAttribute("cy", points[at]?.[1] ?? 0);
  };
}

// Commas before groups of three digits mark thousands, as on the page. Any other is a decimal one.
// `perCent` is what 1% is in the field's units. NaN for what is no number.
function readNumber(text, perCent = NaN) {
  const tidy = text.replace(/[\s$€£]/g, "").replace("−", "-");
  if (tidy.endsWith("%")) return Number((readNumber(tidy.slice(0, -1)) * perCent).toPrecision(15));
  const grouped = /^-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(tidy);
  const number = Number(grouped ? tidy.replaceAll(",", "") : tidy.replace(",", "."));
  return tidy !== "" && Number.isFinite(number) ? number : NaN;
}

function startExplorer(explorer) {
  const data = JSON.parse(byId("explorer-data").textContent);
  const [model, slider, typed, reset, costFp, costFn, prevalence] = [
    "model", "cutoff", "typed", "reset", "cost-fp", "cost-fn", "prevalence",
  ].map((name) => byId(`explorer-${name}`));
  const markers = [chartMarker("roc", "fpr", "recall"), chartMarker("precision_recall", "recall", "precision")];
  let curve;

  // Scores between two stops are on the same side of every cutoff up to the higher stop.
  function stopFor(wanted) {
    const printed = curve.text.cutoff.findIndex((text) => readNumber(text) === wanted);
    const at = printed < 0 ? curve.cutoff.findIndex((cutoff) => cutoff >= wanted) : printed;
    return at < 0 ? curve.cutoff.length - 1 : at;
  }

  // Each model keeps its own place, which starts at its own cutoff.
  function moveTo(at) {
    const own = curve.start === null ? curve.cutoff.length >> 1 : stopFor(curve.start);
    slider.value = curve.at = at ?? own;
    typed.value = curve.text.cutoff[curve.at];
  }

  function chooseModel() {
    curve = data.curves[model.selectedIndex];
    slider.max = curve.cutoff.length - 1;
    reset.hidden = curve.start === null;
    moveTo(curve.at);
  }

  function followTyping() {
    const wanted = readNumber(typed.value, 0.01);
    if (!Number.isNaN(wanted)) slider.value = curve.at = stopFor(wanted);
  }

  function remark() {
    const [wanted, stop] = [readNumber(typed.value, 0.01), curve.text.cutoff[curve.at]];
    if (Number.isNaN(wanted)) return `That is not a number. The figures are still for ${stop}.`;
    if (wanted === readNumber(stop)) return "";
    const isBeyond = wanted < curve.cutoff[0] || wanted > curve.cutoff.at(-1);
    return curve.complete || isBeyond
      ? `${typed.value} flags the same rows as ${stop}.`
      : `The report has no figures for ${typed.value}. These are for the next cutoff that it has, ${stop}.`;
  }

  function sentence({ cutoff, fn, fp }) {
    const plural = (count) => (count === "1" ? "" : "s");
    const verb = (count) => (count === "1" ? "is" : "are");
    return (
      `At ${cutoff}, ${data.lead}${fn} of ${curve.positives} ${data.positive}${plural(curve.positives)} ` +
      `${verb(fn)} missed and ${fp} ${data.negative}${plural(fp)} ${verb(fp)} flagged.`
    );
  }

  function expected(at) {
    const [percent, costs] = [readNumber(prevalence.value, 1), [costFp, costFn].map((input) => readNumber(input.value))];
    if (!(percent >= 0 && percent <= 100 && costs.every((cost) => cost >= 0))) {
      const whatIfProblem = "Enter costs of 0 or more, and a prevalence from 0 to 100.";
      return { whatIfCost: "–", whatIfPpv: "–", whatIfNpv: "–", whatIfProblem };
    }
    const { cost, ppv, npv } = whatIf(curve.position.recall[at], curve.position.fpr[at], percent / 100, ...costs);
    return {
      whatIfCost: cost.toLocaleString("en", { maximumSignificantDigits: 3 }),
      whatIfPpv: writeShare(ppv),
      whatIfNpv: writeShare(npv),
      whatIfProblem: "",
    };
  }

  function show() {
    const at = curve.at;
    const figures = Object.fromEntries(Object.entries(curve.text).map(([name, texts]) => [name, texts[at]]));
    Object.assign(figures, expected(at), { rule: curve.rule, remark: remark(), sentence: sentence(figures) });
    for (const element of all("[data-show]", explorer)) element.textContent = figures[element.dataset.show];
    slider.setAttribute("aria-valuetext", figures.cutoff);
    for (const mark of markers) mark(curve, at);
  }

  chooseModel();
  prevalence.value = Number((curve.prevalence * 100).toPrecision(4));
  model.addEventListener("input", chooseModel);
  slider.addEventListener("input", () => moveTo(slider.valueAsNumber));
  typed.addEventListener("input", followTyping);
  reset.addEventListener("click", () => (moveTo(), show()));
  explorer.addEventListener("input", show);
  addEventListener("pageshow", () => (chooseModel(), show()));
  show();
  explorer.hidden = false;
}

startTooltips();
unfoldWhenNeeded();
markCurrentSection();
if (byId("explorer")) startExplorer(byId("explorer"));
