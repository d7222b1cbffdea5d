// Tooltips and legend highlighting. The page is complete without them.
(() => {
  document.documentElement.classList.add("hs-scripted");
  // The theme leaves its search dialog without a name for screen readers.
  document.querySelector(".md-search")?.setAttribute("aria-label", "Search");

  const tip = document.createElement("div");
  Object.assign(tip, { className: "hs-tip", hidden: true, ariaHidden: "true" });
  document.body.append(tip);

  const explain = (element, text) => {
    const show = () => {
      Object.assign(tip, { textContent: text, hidden: false });
      const box = element.getBoundingClientRect();
      const widest = document.documentElement.clientWidth - tip.offsetWidth - 8;
      const below = box.bottom + 8 + tip.offsetHeight < innerHeight;
      tip.style.left = `${Math.max(8, Math.min(box.left + (box.width - tip.offsetWidth) / 2, widest))}px`;
      tip.style.top = `${below ? box.bottom + 8 : box.top - 8 - tip.offsetHeight}px`;
    };
    for (const event of ["pointerenter", "focus"]) element.addEventListener(event, show);
    for (const event of ["mouseleave", "blur"]) element.addEventListener(event, hide);
    addEventListener("scroll", () => element === document.activeElement && show(), { passive: true });
  };
  const hide = () => (tip.hidden = true);
  addEventListener("scroll", () => document.querySelector(".hs-number:hover") || hide(), { passive: true });
  addEventListener("keydown", (event) => event.key === "Escape" && hide());

  for (const number of document.querySelectorAll(".hs-number")) {
    explain(number, number.getAttribute("aria-description"));
  }
  for (const title of document.querySelectorAll(".hs-dot > title")) {
    explain(title.parentNode, title.textContent);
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
