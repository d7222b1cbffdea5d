// Tooltips and legend highlighting. The page is complete without them.
(() => {
  document.documentElement.classList.add("hs-scripted");
  // The theme leaves its search dialog without a name for screen readers.
  document.querySelector(".md-search")?.setAttribute("aria-label", "Search");

  const tip = document.createElement("div");
  Object.assign(tip, { className: "hs-tip", hidden: true, ariaHidden: "true" });
  document.body.append(tip);

  let current = null;
  const place = () => {
    tip.hidden = !current;
    if (!current) return;
    const box = current.getBoundingClientRect();
    const centred = box.left + (box.width - tip.offsetWidth) / 2;
    const rightmost = document.documentElement.clientWidth - tip.offsetWidth - 8;
    const below = box.bottom + 8 + tip.offsetHeight < innerHeight;
    tip.style.left = `${Math.max(8, Math.min(centred, rightmost))}px`;
    tip.style.top = `${below ? box.bottom + 8 : box.top - 8 - tip.offsetHeight}px`;
  };
  const show = (element, text = "") => {
    [current, tip.textContent] = [element, text];
    place();
  };
  const explain = (element, text, events) => {
    element.addEventListener(events[0], () => show(element, text));
    element.addEventListener(events[1], () => current === element && show(null));
  };
  addEventListener("scroll", place, { passive: true });
  addEventListener("keydown", (event) => event.key === "Escape" && show(null));

  const hover = ["pointerenter", "mouseleave"]; // a finger's tip stays until the next touch
  for (const number of document.querySelectorAll(".hs-number")) {
    const text = number.getAttribute("aria-description");
    explain(number, text, hover);
    explain(number, text, ["focus", "blur"]);
    number.title = ""; // or it would show that of a claim around it
  }
  for (const claim of document.querySelectorAll("[data-hs-claim]")) {
    claim.title = `Checked against the results file: ${claim.dataset.hsClaim}`;
  }
  for (const title of document.querySelectorAll(".hs-dot > title")) {
    explain(title.parentNode, title.textContent, hover);
    title.remove(); // or the browser would show it too
  }

  for (const chart of document.querySelectorAll(".hs-chart")) {
    const keys = [...chart.querySelectorAll(".hs-legend [data-hs-model]")];
    const highlight = (pointed) => {
      const chosen = keys.filter((key) => key === pointed || key.ariaPressed === "true");
      const models = chosen.map((key) => key.dataset.hsModel);
      for (const mark of chart.querySelectorAll("[data-hs-model]")) {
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
      key.addEventListener("pointerenter", () => highlight(key));
      key.addEventListener("pointerleave", () => highlight());
    }
  }
})();
