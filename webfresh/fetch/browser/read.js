// The document as HTML. `contents` are those of the frames whose `elements` are given; `isFrame` if this is one too.
({ elements, contents, isFrame, end }) => {
  const within = (node) =>
    [...node.querySelectorAll("*")].flatMap(({ shadowRoot: root }) => (root ? [root, ...within(root)] : []));
  const shadowRoots = within(document);
  // Frameworks keep random marks in the comments of shadow roots.
  for (const root of shadowRoots) {
    for (const all = document.createNodeIterator(root, NodeFilter.SHOW_COMMENT); all.nextNode(); ) {
      all.referenceNode.remove();
    }
  }
  const inner = (node) => (shadowRoots.length && node.getHTML ? node.getHTML({ shadowRoots }) : node.innerHTML);
  const whole = (top = document.documentElement) =>
    (document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "") +
    (shadowRoots.length ? top.cloneNode().outerHTML.replace(/(?=<\/[^<]+$)/, () => inner(top)) : top.outerHTML);

  // These patterns need know only how the browser itself writes HTML.
  const PARTS = /<!--.*?-->|<(script|style)\b.*?<\/\1>|<[a-z][^\s>]*(?: [^\s=>]+="[^"]*")+/gs;
  const LINKS = / (href|src|srcset|action|poster)="([^"#][^"]*)"/g;
  const absolute = (link) => {
    try {
      return new URL(link.replaceAll("&amp;", "&"), document.baseURI).href.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
    } catch {
      return link;
    }
  };
  const withLinks = (tag) =>
    tag.replace(LINKS, (_, name, value) => {
      const links = name === "srcset" ? value.replace(/(?<=^\s*|,\s+|\d[wx],)\S*[^\s,]/g, absolute) : absolute(value);
      return ` ${name}="${links}"`;
    });
  const isContent = (part) => part.startsWith(`<!--${mark}`) || /^<script[^>]*ld\+json/.test(part);
  const body = () =>
    (document.body ? inner(document.body) : document.documentElement.outerHTML).replace(PARTS, (part, code) =>
      code || part.startsWith("<!--") ? (isContent(part) ? part : "") : withLinks(part),
    );

  const mark = `webfresh${Math.random().toString(36).slice(2)}:`;
  const places = elements.map((element, number) => {
    const place = document.createComment(mark + number);
    element.after(place);
    return place;
  });
  let html = isFrame ? body() : whole();
  for (const place of places) place.remove();
  if (!places.length) return html;
  // A parser would drop whatever stands in a frameset.
  if (document.body?.localName === "frameset") html = html.replace(/(?<=<\/?)frameset\b/g, "webfresh-frameset");
  return html.replace(
    new RegExp(`<!--${mark}(\\d+)-->`, "g"),
    (_, number) => `<div data-webfresh-frame>${contents[number]}</div>${isFrame ? "" : end}`,
  );
}
