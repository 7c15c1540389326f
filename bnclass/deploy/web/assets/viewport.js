// ---- Panning and zooming. The browser's own scrolling pans, so touch, wheel and keys all work.

const LEAST_OPENING_ZOOM = 0.7, LEGIBLE_ZOOM = 0.85, MAX_ZOOM = 2, ZOOM_STEP = 1.25;
const viewport = byId("viewport"), canvas = byId("canvas");
let zoom = 1;

const zoomToFit = () => Math.min(1, (viewport.clientWidth - 2) / canvas.offsetWidth, (viewport.clientHeight - 2) / canvas.offsetHeight);

/** Zoom, and keep a point of the screen where it is: by default, the middle of the view. */
function zoomTo(wanted, point) {
  const view = viewport.getBoundingClientRect(), before = canvas.getBoundingClientRect();
  const [x, y] = point ?? [view.left + view.width / 2, view.top + view.height / 2];
  const ratio = Math.min(Math.max(wanted, Math.min(zoomToFit(), 0.5)), MAX_ZOOM) / zoom;
  zoom *= ratio;
  viewport.style.setProperty("--zoom", zoom);
  const after = canvas.getBoundingClientRect();
  viewport.scrollBy(after.left + (x - before.left) * ratio - x, after.top + (y - before.top) * ratio - y);
}

function bringToMiddle(element) {
  if (zoom < LEGIBLE_ZOOM) zoomTo(LEGIBLE_ZOOM);
  const view = viewport.getBoundingClientRect(), box = element.getBoundingClientRect();
  viewport.scrollBy((box.left + box.right - view.left - view.right) / 2, (box.top + box.bottom - view.top - view.bottom) / 2);
}

/**
 * Show the whole network or, if that would be too small to read, the part around `element`.
 * A notebook's frame may get its size long after it loads, so follow the size until the user takes over.
 */
function openOn(element) {
  function open() {
    if (zoomToFit() <= 0) return;
    zoomTo(zoomToFit());
    if (zoom < LEAST_OPENING_ZOOM) bringToMiddle(element);
  }
  const observer = new ResizeObserver(open);
  observer.observe(viewport, { box: "border-box" });
  for (const type of ["pointerdown", "focusin", "wheel"]) viewport.parentElement.addEventListener(type, () => observer.disconnect(), { passive: true });
  open();
}

const ZOOM_KEYS = { "+": () => zoomTo(zoom * ZOOM_STEP), "-": () => zoomTo(zoom / ZOOM_STEP), f: () => zoomTo(zoomToFit()) };
ZOOM_KEYS["="] = ZOOM_KEYS["+"];
for (const button of document.querySelectorAll("[data-zoom]")) button.addEventListener("click", ZOOM_KEYS[button.dataset.zoom]);

viewport.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return; // A pinch on a touchpad comes with ctrlKey too.
  event.preventDefault();
  zoomTo(zoom * Math.exp(-Math.max(Math.min(event.deltaY, 30), -30) / 120), [event.clientX, event.clientY]);
}, { passive: false });

viewport.addEventListener("pointerdown", (down) => {
  if (down.pointerType !== "mouse" || down.button || !down.target.closest("#canvas") || down.target.closest(".node")) return;
  const start = [viewport.scrollLeft + down.clientX, viewport.scrollTop + down.clientY];
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (move) => viewport.scrollTo(start[0] - move.clientX, start[1] - move.clientY);
  canvas.onlostpointercapture = () => (canvas.onpointermove = null);
});

let pinch; // The zoom for each pixel between two fingers.
const spanOf = ([one, other]) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
viewport.addEventListener("touchstart", ({ touches }) => (pinch = touches.length === 2 && zoom / spanOf(touches)), { passive: true });
viewport.addEventListener("touchmove", (event) => {
  if (!pinch || event.touches.length !== 2) return;
  if (event.cancelable) event.preventDefault();
  const [one, other] = event.touches;
  zoomTo(pinch * spanOf(event.touches), [(one.clientX + other.clientX) / 2, (one.clientY + other.clientY) / 2]);
}, { passive: false });
