// Turns the mouse, fingers and keys on a canvas into calls of a view's drag, pan, zoom, tap and reset.
'use strict';

/** With `takesWheel` false, the wheel scrolls the page until the canvas has been clicked. */
function attachGestures(canvas, view, takesWheel) {
  const TAP_SLACK = 4;
  const pointers = new Map();
  let travelled = 0;
  const placeOf = (event) => {
    const box = canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  };

  canvas.addEventListener('pointerdown', (event) => {
    canvas.setPointerCapture(event.pointerId);
    travelled = pointers.size === 0 && event.button === 0 ? 0 : Infinity;
    pointers.set(event.pointerId, placeOf(event));
  });

  canvas.addEventListener('pointermove', (event) => {
    const from = pointers.get(event.pointerId);
    if (!from) return;
    const to = placeOf(event);
    const [dx, dy] = [to[0] - from[0], to[1] - from[1]];
    pointers.set(event.pointerId, to);
    travelled += Math.hypot(dx, dy);
    if (travelled <= TAP_SLACK) return;
    const other = [...pointers.values()].find((place) => place !== to);
    if (other) {
      const gap = (place) => Math.max(1, Math.hypot(place[0] - other[0], place[1] - other[1]));
      view.pan(dx / 2, dy / 2);
      view.zoom(gap(to) / gap(from), (to[0] + other[0]) / 2, (to[1] + other[1]) / 2);
    } else if (event.shiftKey || event.buttons !== 1) {
      view.pan(dx, dy);
    } else {
      view.drag(dx, dy);
    }
  });

  canvas.addEventListener('pointerup', (event) => {
    if (pointers.delete(event.pointerId) && travelled <= TAP_SLACK) view.tap(...placeOf(event));
  });
  canvas.addEventListener('pointercancel', (event) => pointers.delete(event.pointerId));
  canvas.addEventListener('contextmenu', (event) => event.preventDefault());

  canvas.addEventListener('wheel', (event) => {
    if (!takesWheel && document.activeElement !== canvas) return;
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    view.zoom(Math.exp(-clamp(pixels, -300, 300) / 500), ...placeOf(event));
  }, {passive: false});

  canvas.addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = {ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20]}[event.key];
    const factor = {'+': 1.25, '=': 1.25, '-': 0.8}[event.key];
    if (step && event.shiftKey)
      view.pan(...step);
    else if (step)
      view.drag(...step);
    else if (factor)
      view.zoom(factor, view.width / 2, view.height / 2);
    else if (event.key === '0')
      view.reset();
    else
      return;
    event.preventDefault();
  });
}
