// A job's page, on the site and in the app: the picture slider and the chart follow the pointer.

function slide(range) {
  range.parentNode.style.setProperty("--cut", `${range.value}%`);
}

// Dots may overlap, so the one under a finger is not always the nearest.
function pickNearest(plot, { clientX, clientY }) {
  const distance = (dot) => {
    const box = dot.getBoundingClientRect();
    return Math.hypot(box.x + box.width / 2 - clientX, box.y + box.height / 2 - clientY);
  };
  const nearest = [...plot.elements].reduce((best, dot) => (distance(dot) <= distance(best) ? dot : best));
  nearest.checked = true;
  return nearest;
}

function follow(event) {
  const { target } = event;
  const plot = target.closest(".plot");
  if (plot) pickNearest(plot, event);
  // Some phones move a range only by its thumb.
  if (target.matches(".frame input") && event.buttons) {
    target.value = (100 * event.offsetX) / target.offsetWidth;
    slide(target);
  }
}

document.addEventListener("pointerdown", follow);
document.addEventListener("pointermove", follow);
document.addEventListener("input", ({ target }) => target.matches(".frame input") && slide(target));
document.addEventListener("click", ({ target }) => target.closest(".plot")?.querySelector(":checked")?.focus());
