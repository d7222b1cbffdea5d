// Tooltips, highlighting and landing on a cell. The page is complete without them.
(() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

  document.documentElement.classList.add("hs-scripted");
  // The theme leaves its search dialog without a name for screen readers.
  document.querySelector(".md-search")?.setAttribute("aria-label", "Search");

  // One tooltip. A theme that swaps pages in place runs this script again.
  window.headstartListeners?.abort();
  const { signal } = (window.headstartListeners = new AbortController());
  const listen = (event, handler, options) => addEventListener(event, handler, { signal, ...options });
  document.querySelector(".hs-tip")?.remove();
  const tip = make("div", { className: "hs-tip", hidden: true, role: "status" });
  document.body.append(tip);

  let current = null;
  let finger = false;
  const place = () => {
    tip.hidden = !current;
    if (!current) return;
    const boxes = current.getClientRects(); // one for each line of a claim
    const box = current.getBoundingClientRect();
    const last = boxes[boxes.length - 1] ?? box;
    const centred = last.left + (last.width - tip.offsetWidth) / 2;
    const above = box.top - 10 - tip.offsetHeight;
    const fitsBelow = box.bottom + 10 + tip.offsetHeight < innerHeight;
    tip.style.left = `${clamp(centred, 8, document.documentElement.clientWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${fitsBelow ? box.bottom + 10 : Math.max(above, Math.min(8, box.top))}px`;
  };
  const show = (element, ...content) => {
    current?.classList.remove("hs-active");
    (current = element)?.classList.add("hs-active");
    tip.replaceChildren(...content);
    place();
  };
  const leave = (element) => element.contains(current) && show(null);
  listen("scroll", place, { passive: true, capture: true });
  listen("keydown", (event) => {
    finger = false;
    if (event.key === "Escape") show(null);
  }, { capture: true });
  listen("pointerdown", (event) => (finger = event.pointerType !== "mouse"), { capture: true });

  // Numbers and claims. A finger's first tap explains, and its second follows the link.
  const EXPLAINED = "[data-hs-value][aria-description], [data-hs-evidence]";
  const explain = (element, ...more) =>
    show(element, element.getAttribute("aria-description") ?? element.dataset.hsEvidence, ...more);
  listen("pointerover", (event) => {
    if (event.pointerType !== "mouse" || event.target.closest(".hs-panel, .hs-tip")) return;
    const element = event.target.closest(EXPLAINED);
    if (element) explain(element);
    else if (current !== document.activeElement && !document.activeElement.matches(".hs-panel:focus-visible")) show(null);
  });
  listen("click", (event) => {
    if (event.target.closest(".hs-panel, .hs-tip")) return;
    const element = event.target.closest(EXPLAINED);
    if (!element || (element.href && (!finger || element === current))) return show(null);
    if (!element.href) return explain(element);
    event.preventDefault();
    event.stopPropagation();
    explain(element, make("a", { href: element.href, textContent: "Show it among the results" }));
  }, { capture: true });
  for (const element of all(EXPLAINED)) {
    element.tabIndex = 0;
    element.addEventListener("focus", () => finger || explain(element));
    element.addEventListener("blur", () => finger || (element === current && show(null)));
  }

  // Charts. The nearest marks that are shown answer, with those that they cover.
  const REACH = 28, COVERED = 7, MARKS_NAMED = 6;
  const centre = (mark) => {
    const box = mark.getBoundingClientRect();
    return { x: box.left + box.width / 2, y: box.top + box.height / 2 };
  };
  const distance = (one, other) => Math.hypot(one.x - other.x, one.y - other.y);
  const byDistance = (marks, point) =>
    marks.map((mark) => ({ mark, far: distance(centre(mark), point) })).sort((a, b) => a.far - b.far);

  for (const panel of all(".hs-panel")) {
    const note = panel.dataset.hsNote ?? "";
    const words = new Map();
    for (const title of all(".hs-dot > title", panel)) {
      words.set(title.parentNode, title.textContent.slice(0, title.textContent.length - note.length).trim());
      title.remove(); // or the browser would show it too
    }
    const shown = () => [...words.keys()].filter((mark) => !mark.classList.contains("hs-dimmed"));
    const read = (mark) => {
      const others = shown().filter((other) => other !== mark);
      const covered = byDistance(others, centre(mark)).filter(({ far }) => far < COVERED);
      const lines = [mark, ...covered.map((each) => each.mark)].map((each) => words.get(each));
      const more = lines.length - MARKS_NAMED;
      const rest = [...lines.slice(1, MARKS_NAMED), more > 0 && `… and ${more} more here.`].filter(Boolean);
      show(
        mark,
        make("strong", { textContent: lines[0] }),
        ...rest.map((line) => `\n${line}`),
        ...(note ? [make("small", { textContent: note })] : []),
      );
    };
    const point = (event) => {
      const [nearest] = byDistance(shown(), { x: event.clientX, y: event.clientY });
      if (nearest?.far < REACH) read(nearest.mark);
      else show(null);
    };
    panel.addEventListener("pointermove", (event) => event.pointerType === "mouse" && point(event));
    panel.addEventListener("click", point);
    panel.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && leave(panel));

    // Left and right go along a curve, and up and down to the next curve.
    const step = (key) => {
      const curves = [...Map.groupBy(shown(), (mark) => Number(mark.dataset.hsModel))]
        .sort(([one], [other]) => one - other)
        .map(([, marks]) => marks.sort((a, b) => centre(a).x - centre(b).x));
      const on = curves.findIndex((curve) => curve.includes(current));
      if (on < 0) return curves[0]?.[0];
      const curve = curves[on], last = curve.length - 1, at = curve.indexOf(current);
      const along = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[key];
      if (along !== undefined) return curve[clamp(along, 0, last)];
      const across = (mark) => Math.abs(centre(mark).x - centre(current).x);
      const next = curves.at((on + (key === "ArrowDown" ? 1 : -1)) % curves.length);
      return next.reduce((best, mark) => (across(mark) < across(best) ? mark : best));
    };
    const go = (key) => {
      const mark = step(key);
      if (mark) read(mark);
    };
    // A screen reader then passes the arrow keys on, and reads the tooltip.
    Object.assign(panel, { tabIndex: 0, role: "application", ariaRoleDescription: "chart" });
    panel.addEventListener("focus", () => panel.matches(":focus-visible") && go("Home"));
    panel.addEventListener("blur", () => leave(panel));
    panel.addEventListener("keydown", (event) => {
      if (!/^(Arrow.*|Home|End)$/.test(event.key) || event.altKey || event.metaKey) return;
      event.preventDefault();
      go(event.key);
    });
  }

  for (const chart of all(".hs-chart")) {
    const keys = all(".hs-legend [data-hs-model]", chart);
    const highlight = (pointed) => {
      const chosen = keys.filter((key) => key === pointed || key.ariaPressed === "true");
      const models = chosen.map((key) => key.dataset.hsModel);
      for (const mark of all("[data-hs-model]", chart)) {
        mark.classList.toggle("hs-dimmed", models.length > 0 && !models.includes(mark.dataset.hsModel));
      }
    };
    for (const key of keys) {
      Object.assign(key, { role: "button", tabIndex: 0, ariaPressed: "false" });
      const toggle = (event) => {
        event.preventDefault();
        key.ariaPressed = String(key.ariaPressed !== "true");
        highlight();
      };
      key.addEventListener("click", toggle);
      key.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && toggle(event));
      key.addEventListener("pointerenter", (event) => event.pointerType === "mouse" && highlight(key));
      key.addEventListener("pointerleave", () => highlight());
    }
    const textContent = "Click or tap names in the legend to single them out. For values, point at a mark or use the arrow keys.";
    chart.querySelector(".hs-legend").append(make("small", { className: "hs-hint", textContent }));
  }

  // A table scrolls by whole columns, so that its first never covers the first digits of a number.
  const fit = (box) => {
    const [first, ...others] = all("thead th", box).map((cell) => cell.getBoundingClientRect().width);
    const hidden = others.reduce((sum, width) => sum + width, first) - box.clientWidth;
    const reach = others.reduce((sum, width) => (sum < hidden ? sum + width : sum), 0);
    box.style.setProperty("--hs-first", `${first}px`);
    box.style.setProperty("--hs-slack", `${hidden > 1 ? Math.ceil(reach - hidden) : 0}px`);
  };
  const resized = new ResizeObserver((entries) => entries.forEach((entry) => fit(entry.target)));
  for (const box of all(".hs-scroll")) resized.observe(box);

  // A link lands on its cell, with the table's title and headings in view.
  const land = () => {
    const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    const figure = target?.closest(".hs-figure");
    if (!figure) return;
    show(null);
    for (const fold of all("details")) fold.open ||= fold.contains(target) || target.contains(fold);
    const box = target.closest(".hs-scroll");
    figure.scrollIntoView({ behavior: "instant" });
    document.documentElement.classList.add("hs-landed");
    if (!box) return;
    fit(box);
    const frame = box.getBoundingClientRect(), cell = target.getBoundingClientRect();
    const headings = box.querySelector("thead").offsetHeight;
    box.scrollTop += cell.top - frame.top - (box.clientHeight + headings - cell.height) / 2;
    box.scrollLeft = 0;
    const starts = all("thead th", box).slice(1).map((heading) => heading.offsetLeft);
    const needed = target.offsetLeft + target.offsetWidth - box.clientWidth - 1;
    const offsets = starts.map((start) => start - starts[0]);
    box.scrollLeft = offsets.find((offset) => offset >= needed) ?? offsets.at(-1) ?? 0;
    const overhang = target.getBoundingClientRect().bottom + 16 - innerHeight;
    if (overhang > 0) scrollBy({ top: overhang, behavior: "instant" });
  };
  const landSoon = () => requestAnimationFrame(land); // after the browser's own jump
  const reloaded = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
  listen("hashchange", landSoon);
  for (const event of ["wheel", "touchmove", "keydown"]) {
    listen(event, () => document.documentElement.classList.remove("hs-landed"), { passive: true });
  }
  listen("click", (event) => event.target.closest("a")?.href === location.href && landSoon());
  if (document.readyState === "complete") landSoon();
  else listen("load", () => (reloaded && scrollY > 0) || landSoon()); // a return keeps its place

  let folded = [];
  listen("beforeprint", () => (folded = all("details:not([open])")).forEach((fold) => (fold.open = true)));
  listen("afterprint", () => folded.forEach((fold) => (fold.open = false)));

  // In other tables, code breaks between words only: not within --dry-run.
  for (const code of all(".md-typeset table:not([class]) code:not(:has(*))")) {
    const parts = code.textContent.split(/(\s+)/);
    code.replaceChildren(...parts.map((part, at) => (at % 2 ? part : make("span", { className: "hs-word", textContent: part }))));
  }
})();
