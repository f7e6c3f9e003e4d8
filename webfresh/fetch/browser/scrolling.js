// Scrolls through a document, so that what loads as it comes into view does load. Each step is called by its name.
async ([step, ...values]) => {
  const LONGEST_PAUSE = 1000; // at one screen, for the work that scrolling to it has started
  const watch = window[Symbol.for("webfresh.watch")];
  const state = (window[Symbol.for("webfresh.scrolling")] ??= { places: new Map(), reached: new Map() });
  const root = document.scrollingElement ?? document.documentElement;
  const within = (node) =>
    [...node.querySelectorAll("*")].flatMap((each) => [each, ...(each.shadowRoot ? within(each.shadowRoot) : [])]);
  const overflow = (element) => element.scrollHeight - element.clientHeight;

  // An element that scrolls in the page's place: it fills much of the window.
  const isLarge = (element) => element.clientWidth >= innerWidth / 3 && element.clientHeight >= innerHeight / 2;
  const isPane = (element) => {
    if (element === root || overflow(element) < 2 || !isLarge(element)) return false;
    // The root takes over the body's overflow, unless it has one of its own.
    if (element === document.body && getComputedStyle(document.documentElement).overflowY === "visible") return false;
    return /auto|scroll/.test(getComputedStyle(element).overflowY) && element.checkVisibility({ visibilityProperty: true });
  };
  const panes = () => within(document).filter(isPane);

  // Makes an element taller, and with it those around it, so that what follows moves down.
  const grow = (element, pixels) => {
    const chain = [];
    for (let each = element; each; each = each.parentElement ?? each.getRootNode().host) chain.push([each, each.offsetHeight]);
    for (const [each, height] of chain) {
      const size = `${height + pixels}px`;
      const styles = { "box-sizing": "border-box", "min-height": size, "max-height": "none" };
      if (each === element) styles.height = size;
      if (getComputedStyle(each).position === "fixed") styles.position = "absolute";
      for (const [name, value] of Object.entries(styles)) each.style.setProperty(name, value, "important");
    }
  };

  const steps = {
    // From where the last round ended to the end as it now stands. Says whether there was any way to go.
    async onward(farthest, patience) {
      const timeUp = performance.now() + patience;
      let hasMoved = false;
      for (const scroller of [root, ...panes()]) {
        const screen = scroller === root ? innerHeight : scroller.clientHeight;
        const end = Math.min(scroller.scrollHeight - screen, farthest);
        if (!state.places.has(scroller)) state.places.set(scroller, scroller.scrollTop);
        for (let top = state.reached.get(scroller) ?? 0; top < end && performance.now() < timeUp; hasMoved = true) {
          top = Math.min(top + screen, end);
          state.reached.set(scroller, top);
          const pause = Math.min(LONGEST_PAUSE, timeUp - performance.now());
          await watch.after(() => scroller.scrollTo({ top, behavior: "instant" }), pause);
        }
      }
      return hasMoved;
    },

    isLazy: () => !!watch?.isLazy() && innerHeight > 0 && (root.scrollHeight > innerHeight || panes().length > 0),

    fillsWindow: isLarge,

    async back(patience) {
      const restore = () => state.places.forEach((top, scroller) => scroller.scrollTo({ top, behavior: "instant" }));
      await watch.after(restore, Math.min(LONGEST_PAUSE, patience));
      state.places.clear();
      state.reached.clear();
    },

    // Lays out at full length what a picture of the whole page would leave out. Gives the height that is then wanted.
    unfold() {
      for (const each of within(document)) {
        if (getComputedStyle(each).contentVisibility !== "auto") continue;
        each.style.setProperty("content-visibility", "visible", "important");
        each.style.setProperty("contain", "content");
      }
      for (const pane of panes().reverse()) grow(pane, overflow(pane));
      return root.scrollHeight;
    },

    unfoldFrame(element, height) {
      if (isLarge(element) && height > element.clientHeight) grow(element, height - element.clientHeight);
    },
  };
  return steps[step](...values);
}
