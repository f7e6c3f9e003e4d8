// What a frame element holds: "" if it is no content, else whether it may run "scripts" or is "static".
async (element, isEmpty) => {
  const ADVERT = /advert|adsby|adserv|ad(slot|unit|frame)|doubleclick|safeframe|syndication\b|werbung|publicidad|captcha/i;
  const PERHAPS_ADVERT = /(?<![a-z]|job.)(ads?|sponsored|banner|anzeige)(?![a-z])/i;
  const ADVERT_SIZES = // the standard units of the Interactive Advertising Bureau
    "300x250 336x280 728x90 970x90 970x250 468x60 320x50 320x100 300x50 300x600 160x600 120x600 300x1050".split(" ");

  // The frame, and the elements that only wrap it.
  const wrappers = [element];
  for (let up = element.parentElement; up && wrappers.length < 4; up = up.parentElement) {
    if (up.matches("body, main, article") || up.innerText?.trim().length > 30) break;
    wrappers.push(up);
  }
  const [, host = "", path = ""] = /^https?:\/\/([^/]*)([^?#]*)/.exec(element.src ?? element.data) ?? [];
  const isOwn = host === location.host;
  const labels = wrappers.flatMap((each) => ["id", "class", "aria-label"].map((name) => each.getAttribute(name)));
  const names = [...labels, element.getAttribute("name"), isOwn ? "" : host + path].join(" ");

  // In a closed tab a frame has no box, and is content all the same.
  const style = getComputedStyle(element);
  const box = element.getBoundingClientRect();
  const isLaidOut = element.getClientRects().length > 0;
  const [width, height] = isLaidOut ? [element.clientWidth, element.clientHeight] : [style.width, style.height].map(parseFloat);
  const isHidden = style.display === "none" || style.visibility !== "visible" || width < 10 || height < 10;
  const isOffPage = isLaidOut && (box.bottom + scrollY < 0 || box.right + scrollX < -innerWidth);
  const floats = // as chat bubbles and consent bars do
    wrappers.some((each) => getComputedStyle(each).position === "fixed") && width * height < (innerWidth * innerHeight) / 3;
  const hints = [!isOwn, PERHAPS_ADVERT.test(`${names} ${element.title}`), ADVERT_SIZES.includes(`${width}x${height}`)];
  if (isHidden || isOffPage || floats || ADVERT.test(names) || hints.filter(Boolean).length > 1) return "";

  const woken = Symbol.for("webfresh");
  if (isEmpty && element.loading === "lazy" && !element[woken]) {
    element[woken] = true;
    element.loading = "eager";
    element.loading = "lazy";
    await new Promise((wake) => (element.addEventListener("load", wake), setTimeout(wake, 1000)));
  }
  return element.hasAttribute("sandbox") && !element.sandbox?.contains("allow-scripts") ? "static" : "scripts";
}
