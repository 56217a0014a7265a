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
    const details = document.querySelector(":target")?.closest("details");
    if (details) details.open = true;
  };
  addEventListener("hashchange", reveal);
  reveal();
}

function markCurrentSection() {
  const links = all("nav a[href^='#']");
  const mark = () => {
    const reached = (link) => byId(link.getAttribute("href").slice(1))?.getBoundingClientRect().top < 120;
    const current = links.findLast(reached) ?? links[0];
    for (const link of links) link.ariaCurrent = link === current ? "true" : null;
    // On a phone the list is a strip, which scrolls sideways.
    if (current) current.closest("nav").scrollLeft = current.offsetLeft - 100;
  };
  addEventListener("scroll", mark, { passive: true });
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

function startExplorer(explorer) {
  const data = JSON.parse(byId("explorer-data").textContent);
  const [model, slider, costFp, costFn, prevalence] = [
    "model", "cutoff", "cost-fp", "cost-fn", "prevalence",
  ].map((name) => byId(`explorer-${name}`));
  const markers = [chartMarker("roc", "fpr", "recall"), chartMarker("precision_recall", "recall", "precision")];
  let curve;

  function chooseModel() {
    const next = data.curves[model.selectedIndex];
    const wanted = curve?.units === next.units ? curve.cutoff[slider.value] : next.start;
    curve = next;
    slider.max = curve.cutoff.length - 1;
    // Scores between two stops are on the same side of every cutoff up to the higher stop.
    const at = wanted === null ? slider.max / 2 : curve.cutoff.findIndex((cutoff) => cutoff >= wanted);
    slider.value = at < 0 ? slider.max : at;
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
    const inputs = [prevalence, costFp, costFn];
    if (inputs.some((input) => input.value === "" || !input.validity.valid)) {
      const whatIfProblem = "Enter costs of 0 or more, and a prevalence from 0 to 100.";
      return { whatIfCost: "–", whatIfPpv: "–", whatIfNpv: "–", whatIfProblem };
    }
    const [percent, ...costs] = inputs.map((input) => input.valueAsNumber);
    const { cost, ppv, npv } = whatIf(curve.position.recall[at], curve.position.fpr[at], percent / 100, ...costs);
    return {
      whatIfCost: cost.toLocaleString("en", { maximumSignificantDigits: 3 }),
      whatIfPpv: writeShare(ppv),
      whatIfNpv: writeShare(npv),
      whatIfProblem: "",
    };
  }

  function show() {
    const at = slider.valueAsNumber;
    const figures = Object.fromEntries(Object.entries(curve.text).map(([name, texts]) => [name, texts[at]]));
    Object.assign(figures, expected(at), { rule: curve.rule, sentence: sentence(figures) });
    for (const element of all("[data-show]", explorer)) element.textContent = figures[element.dataset.show];
    slider.setAttribute("aria-valuetext", figures.cutoff);
    for (const mark of markers) mark(curve, at);
  }

  chooseModel();
  prevalence.value = Number((curve.prevalence * 100).toPrecision(4));
  model.addEventListener("input", chooseModel);
  explorer.addEventListener("input", show);
  show();
  explorer.hidden = false;
}

startTooltips();
unfoldWhenNeeded();
markCurrentSection();
if (byId("explorer")) startExplorer(byId("explorer"));
