// Brings a document into the state in which its screenshot is taken, in two steps.
async ({ step, mask }) => {
  const sleep = (time) => new Promise((wake) => setTimeout(wake, time));
  const frame = () => Promise.race([new Promise(requestAnimationFrame), sleep(250)]);
  const within = (node) =>
    [...node.querySelectorAll("*")].flatMap((each) => [each, ...(each.shadowRoot ? within(each.shadowRoot) : [])]);
  const all = (name) => within(document).filter((each) => each.localName === name);
  // Unlike a style element, such a sheet is not subject to the page's content security policy.
  const addRules = (rules) => {
    const sheet = new CSSStyleSheet();
    for (const rule of rules) sheet.insertRule(rule);
    for (const root of rules.length ? [document, ...within(document).map((each) => each.shadowRoot)] : []) {
      root?.adoptedStyleSheets.push(sheet);
    }
  };

  // Painting over would not do: what is masked may change its size, and move what is beside it.
  // The ids make the rule outweigh the page's own.
  addRules(mask.map((selector) => `:is(${selector}):not(#_#_#_) { display: none !important }`));

  if (step === "load") {
    for (const image of all("img")) image.loading = "eager";
    return;
  }

  await Promise.race([Promise.allSettled([document.fonts.ready, ...all("img").map((each) => each.decode())]), sleep(5000)]);

  // Playwright stops CSS animations. One that a script runs is given three seconds to end. Then the styles that it
  // changes are reset, and a drawing that it changes is hidden.
  const drawing = (canvas) => {
    try {
      return canvas.toDataURL();
    } catch {} // it holds another origin's image
  };
  const moving = async () => {
    const stills = new Map();
    const still = (element, ...styles) => stills.set(element, new Set([...(stills.get(element) ?? []), ...styles]));
    const canvases = all("canvas");
    const before = canvases.map(drawing);
    const observer = new MutationObserver((records) => {
      for (const { target, attributeName: name, oldValue: old } of records) {
        if (target.getAttribute(name) === old || !target.getClientRects().length) continue;
        if (name === "style") {
          const changed = [...target.style].filter((each) => !old?.includes(`${each}: ${target.style.getPropertyValue(each)};`));
          still(target, ...changed.map((each) => `${each}: unset`));
        } else if (target instanceof SVGElement) still(target, "opacity: 0");
      }
    });
    observer.observe(document, { subtree: true, attributes: true, attributeOldValue: true });
    await Promise.all([sleep(200), frame().then(frame).then(frame)]);
    observer.disconnect();
    canvases.forEach((canvas, at) => drawing(canvas) !== before[at] && still(canvas, "opacity: 0"));
    return [...stills];
  };
  const end = performance.now() + 3000;
  let stills;
  do stills = await moving();
  while (stills.length && performance.now() < end);
  addRules(
    stills.map(([element, styles], number) => {
      element.setAttribute("data-webfresh-still", number);
      return `[data-webfresh-still="${number}"] { ${[...styles].map((each) => `${each} !important`).join(";")} }`;
    }),
  );
}
