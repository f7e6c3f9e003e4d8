// Runs before the page's own scripts. It notes when the DOM last changed and what work is pending,
// since a page that waits on something looks quiet and is not.
(() => {
  const HORIZON = 3000;
  const DEEPEST = 8; // a longer chain of callbacks is a loop
  const BRISK = 500; // an interval this short may be waiting for something, or counting up to it
  const BRISK_FOR = 2000;
  const later = setTimeout.bind(window);
  const nextFrame = requestAnimationFrame.bind(window);
  const lastInLine = window.scheduler?.postTask?.bind(scheduler, () => {}, { priority: "background" });
  const pending = new Set();
  const brisk = new Set();
  let hasSharedWorker = false;
  let mutations = 0;
  let depth = 0;
  let touched = 0;
  const touch = () => (touched = performance.now());
  const release = (work) => pending.delete(work) && touch();
  const wrap = (owner, name, around) => {
    if (typeof owner?.[name] === "function") owner[name] = new Proxy(owner[name], { apply: around });
  };

  new MutationObserver(() => (mutations++, touch())).observe(document, {
    subtree: true, childList: true, characterData: true, attributes: true,
  });

  for (const [kind, start, cancel] of [
    ["timer", "setTimeout", "clearTimeout"],
    ["timer", "setInterval", "clearInterval"],
    ["frame", "requestAnimationFrame", "cancelAnimationFrame"],
    ["idle", "requestIdleCallback", "cancelIdleCallback"],
  ]) {
    wrap(window, start, (native, _, [callback, delay, ...rest]) => {
      if (typeof callback !== "function" || delay > HORIZON) return native(callback, delay, ...rest);
      const mine = depth + 1;
      const until = start === "setInterval" && !(delay > BRISK) ? performance.now() + BRISK_FOR : 0;
      const id = native(function (...values) {
        if (performance.now() >= until) release(kind + id);
        depth = mine;
        try { return callback.apply(this, values); } finally { depth = 0; }
      }, delay, ...rest);
      if (mine <= DEEPEST) pending.add(kind + id);
      // Another origin's frame gets no animation frames while it is out of sight.
      if (kind === "frame" && window !== top) later(release, 200, kind + id);
      if (until) brisk.add(kind + id);
      return id;
    });
    wrap(window, cancel, (native, _, [id]) => (pending.delete(kind + id), brisk.delete(kind + id), native(id)));
  }

  // Requests are among these because Playwright may tell of one only after the quiet.
  const subtle = window.SubtleCrypto?.prototype;
  for (const [owner, names] of [
    [window, ["fetch"]],
    [window.WebAssembly, ["compile", "compileStreaming", "instantiate", "instantiateStreaming"]],
    [subtle, Object.keys(subtle ?? {})],
  ]) {
    for (const name of names) {
      wrap(owner, name, (...call) => {
        const promise = Reflect.apply(...call);
        pending.add(promise);
        return promise.finally(() => release(promise));
      });
    }
  }
  for (const [kind, name, endings] of [
    [XMLHttpRequest, "send", ["readystatechange"]],
    [window.IDBFactory, "open", ["success", "error"]],
    [window.IDBDatabase, "transaction", ["complete", "abort"]],
  ]) {
    wrap(kind?.prototype, name, (native, self, values) => {
      const result = native.apply(self, values);
      const work = result ?? self;
      if (work.readyState !== XMLHttpRequest.DONE) pending.add(work);
      for (const ending of endings) work.addEventListener(ending, () => release(work), { once: true });
      return result;
    });
  }

  // Playwright sees nothing of what a shared worker does.
  window.SharedWorker &&= new Proxy(SharedWorker, {
    construct: (...call) => ((hasSharedWorker = true), Reflect.construct(...call)),
  });
  const noteAnimations = () => {
    for (const each of document.getAnimations()) {
      if (each.playState === "running" && each.effect?.getComputedTiming().endTime <= HORIZON && !pending.has(each)) {
        pending.add(each);
        each.finished.catch(() => {}).then(() => release(each));
      }
    }
  };

  // A page can load things as they come into view only if it asks to be told of that.
  let isLazy = false;
  wrap(IntersectionObserver.prototype, "observe", (...call) => ((isLazy = true), Reflect.apply(...call)));
  wrap(EventTarget.prototype, "addEventListener", (native, self, values) => {
    isLazy ||= /^(scroll|scrollend|contentvisibilityautostatechange)$/.test(values[0]);
    return native.apply(self, values);
  });
  window[Symbol.for("webfresh.watch")] = {
    isLazy: () => isLazy || !!(window.onscroll || document.onscroll || document.querySelector("[onscroll]")),
    // Does something, lets the page see it, and waits for the work that this starts, such as a debounced handler.
    async after(action, patience) {
      const before = new Set(pending);
      const end = performance.now() + patience;
      action();
      await new Promise((wake) => (nextFrame(() => later(wake)), later(wake, 250)));
      const started = [...pending].filter((work) => !before.has(work) && typeof work === "string");
      while (started.some((work) => pending.has(work)) && performance.now() < end) {
        await new Promise((wake) => later(wake, 10));
      }
    },
  };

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

  window[Symbol.for("webfresh")] = async (quiet, patience, sinceTraffic) => {
    const end = performance.now() + patience;
    touched = Math.max(touched, performance.now() - sinceTraffic);
    const sleep = (time) => new Promise((wake) => later(wake, time > 0 ? Math.ceil(time) + 1 : 10));
    const isQuiet = () => isLoaded() && !isLeaving() && !pending.size && performance.now() - touched >= quiet;
    for (const interval of brisk) pending.add(interval); // its next tick may find what has just come
    let isIdle;
    do {
      await sleep(quiet - performance.now() + touched);
      noteAnimations();
      // A framework that renders in slices is busy for long before it touches the DOM.
      isIdle = isQuiet() && !(await Promise.race([lastInLine?.(), sleep(end - performance.now()).then(() => "busy")]));
    } while (!(isIdle && isQuiet()) && performance.now() < end);
    return { quiet: isIdle && isQuiet(), blank: isBlank(), mutations, hasSharedWorker };
  };
})();
