// Runs before the page's own scripts. It notes when the DOM last changed and which short timers are
// pending, since a page that waits on one looks quiet and is not.
(() => {
  const HORIZON = 3000;
  const DEEPEST = 8; // a longer chain of timers is a loop
  const { setTimeout: later } = window;
  const timers = new Set();
  let depth = 0;
  let touched = 0;
  const touch = () => (touched = performance.now());

  new MutationObserver(touch).observe(document, {
    subtree: true, childList: true, characterData: true, attributes: true,
  });
  for (const name of ["setTimeout", "setInterval"]) {
    window[name] = new Proxy(window[name], {
      apply(native, _, [callback, delay, ...rest]) {
        if (typeof callback !== "function" || delay > HORIZON) {
          return native.call(window, callback, delay, ...rest);
        }
        const mine = depth + 1;
        const id = native.call(window, function (...values) {
          if (timers.delete(id)) touch();
          depth = mine;
          try { return callback.apply(this, values); } finally { depth = 0; }
        }, delay, ...rest);
        if (mine <= DEEPEST) timers.add(id);
        return id;
      },
    });
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    window[name] = new Proxy(window[name], {
      apply: (native, _, [id]) => (timers.delete(id), native.call(window, id)),
    });
  }

  // document.write puts a page that has loaded back to "loading", for good.
  const isLoaded = () =>
    document.readyState === "complete" || performance.getEntriesByType("navigation")[0]?.loadEventEnd > 0;
  // The browser tells of a navigation only once its request is out, which can be after the quiet.
  let hasSetOut = false;
  window.navigation?.addEventListener("navigate", ({ destination }) => (hasSetOut ||= !destination.sameDocument));
  window.navigation?.addEventListener("navigatesuccess", () => (hasSetOut = false)); // a router took it over
  window.navigation?.addEventListener("navigateerror", () => (hasSetOut = false));
  const isLeaving = () =>
    hasSetOut || parseFloat(document.querySelector("meta[http-equiv=refresh i]")?.content) * 1000 <= HORIZON;
  const isBlank = () =>
    document.scripts.length > 0 &&
    !(document.body ?? document.documentElement).innerText?.trim() &&
    !document.querySelector("img, svg, canvas, video, iframe, frame, embed, object, input") &&
    ![...document.querySelectorAll("*")].some((element) => element.shadowRoot);

  window[Symbol.for("webfresh")] = async (quiet, patience) => {
    const began = touch();
    const isQuiet = () =>
      isLoaded() && !isLeaving() && !timers.size && performance.now() - touched >= quiet;
    do {
      await new Promise((wake) => later.call(window, wake, Math.max(quiet - performance.now() + touched, 10)));
    } while (!isQuiet() && performance.now() - began < patience);
    return { quiet: isQuiet(), blank: isBlank() };
  };
})();
