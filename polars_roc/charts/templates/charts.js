const dark = matchMedia("(prefers-color-scheme: dark)");
const isPhone = document.documentElement.clientWidth < 640;
// For what a user adds to a chart, which Vega would draw in black on any background.
const ink = { expr: "luminance(background) < 0.25 ? '#f0f0f0' : 'black'" };
const words = { labelColor: ink, titleColor: ink };

// Shrinking a wide chart would make its text unreadable.
function narrow(spec) {
  if (spec.hconcat) {
    spec.vconcat = spec.hconcat;
    delete spec.hconcat;
  }
  if (spec.concat) spec.columns = 1;
  if (spec.width > 340) spec.width = 310;
  (spec.concat ?? spec.vconcat)?.forEach(narrow);
}

// Scales in pixels name their panel's width. See `Panel`.
function rescaled(spec, width) {
  width = spec.width ?? width;
  if (typeof spec.expr === "string") spec.expr = spec.expr.replace(/\(width \|\| [\d.]+\)$/, `(width || ${width})`);
  for (const part of Object.values(spec)) if (part && typeof part === "object") rescaled(part, width);
}

for (const source of document.querySelectorAll("script.spec")) {
  const spec = JSON.parse(source.textContent), place = source.previousElementSibling;
  const config = { rule: { color: ink }, text: { color: ink }, title: { color: ink }, axis: words, legend: { ...words } };
  if (isPhone) {
    narrow(spec);
    rescaled(spec);
    Object.assign(config.legend, { orient: "bottom", direction: "vertical", layout: { direction: "vertical" } });
  }
  // Enter in a box would submit the form around Vega's controls, and so reload the page.
  place.addEventListener("submit", (event) => event.preventDefault());
  vegaEmbed(place, spec, { renderer: "svg", actions: false, config }).then(({ view }) => {
    // On Back, a browser would restore the controls, but not what the chart shows.
    for (const control of place.querySelectorAll("input, select")) control.autocomplete = "off";
    for (const { name } of spec.params?.filter(({ name }) => name.endsWith("_outdated")) ?? []) {
      view.addSignalListener(name, () => setTimeout(() => view.signal(name.replace("_outdated", ""), "").run()));
    }
    if (spec.background ?? spec.config?.background) return;
    const paint = (isDark) => view.background(isDark ? "#15181c" : "white").run();
    dark.addEventListener("change", () => paint(dark.matches));
    addEventListener("beforeprint", () => paint(false));
    addEventListener("afterprint", () => paint(dark.matches));
    if (dark.matches) paint(true);
  }).catch(console.error);
}
