// Turns the wheel, the pointer and the keyboard into changes of view and selection.

import { NO_EVENT } from "#events";

/** @import { Plot } from "#plot" */
/** @import { State } from "#state" */

/** A press that moves less than this is a click. */
const DRAG_PIXELS = 4;
const PIXELS_PER_WHEEL_LINE = 30;

/**
 * @param {Plot} plot
 * @param {State} state
 */
export function listenForGestures(plot, state) {
  const { canvas } = plot;
  /** @param {WheelEvent} wheel */
  const turn = (wheel) => {
    wheel.preventDefault();
    const unit = wheel.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_WHEEL_LINE;
    if (wheel.shiftKey || Math.abs(wheel.deltaX) > Math.abs(wheel.deltaY)) {
      state.pan(((wheel.deltaX || wheel.deltaY) * unit) / canvas.clientWidth);
    } else {
      // A pinch arrives as a wheel with the control key, in much smaller steps.
      const doublings = (-wheel.deltaY * unit) / (wheel.ctrlKey ? 80 : 240);
      state.zoom(2 ** doublings, wheel.offsetX / canvas.clientWidth);
    }
  };
  canvas.addEventListener("wheel", turn, { passive: false });
  canvas.addEventListener("pointerdown", (press) => followDrag(plot, state, press));
  canvas.addEventListener("dblclick", (click) => doubleClick(state, plot.spotAt(click).time));
  document.addEventListener("keydown", (key) => pressKey(plot, state, key));
}

/**
 * @param {State} state
 * @param {number} time
 */
function isInRange({ now: { range } }, time) {
  return range !== null && range.from <= time && time <= range.to;
}

/**
 * Its first click has selected an event, which is meant only once a range around it fills the view.
 * @param {State} state
 * @param {number} time
 */
function doubleClick(state, time) {
  const { range } = state.now;
  if (range && isInRange(state, time) && range.to - range.from < 0.9 * state.span) {
    state.set({ event: NO_EVENT });
  }
  frameSelection(state);
}

/**
 * Goes to the next event of the selected one's kind and site, or to the one before.
 * @param {State} state
 * @param {number} step
 */
function stepThrough(state, step) {
  if (state.now.event === NO_EVENT) return;
  const { all, at } = state.timeline.events.like(state.now.event);
  state.showEvent(all[at + step] ?? state.now.event);
}

/** @param {State} state */
function frameSelection(state) {
  const { event, range } = state.now;
  if (event !== NO_EVENT) state.frame(state.rangeOf(event));
  else if (range) state.frame(range);
}

/**
 * @param {Plot} plot
 * @param {State} state
 * @param {PointerEvent} press
 */
function followDrag(plot, state, press) {
  if (press.button !== 0 || !press.isPrimary) return;
  const { canvas, element } = plot;
  const spot = plot.spotAt(press);
  const selectsRange = press.shiftKey || (spot.lane === undefined && !spot.inRows);
  const { scrollTop } = element;
  const gesture = new AbortController();
  const options = { signal: gesture.signal };
  let isDrag = false;

  /** @param {PointerEvent} pointer */
  const move = (pointer) => {
    if (!pointer.isPrimary) return;
    const [right, down] = [pointer.clientX - press.clientX, pointer.clientY - press.clientY];
    isDrag ||= Math.hypot(right, down) >= DRAG_PIXELS;
    if (!isDrag) return;
    if (selectsRange) {
      const { time } = plot.spotAt(pointer);
      const range = { from: Math.min(time, spot.time), to: Math.max(time, spot.time) };
      state.set({ range: time === spot.time ? null : range, event: NO_EVENT });
    } else {
      state.look(spot.time, (press.offsetX + right) / canvas.clientWidth, state.span);
      element.scrollTop = scrollTop - down;
    }
  };
  const release = () => {
    if (isDrag) return;
    if (!selectsRange) state.set({ event: spot.event });
    else if (!isInRange(state, spot.time)) state.set({ range: null });
  };
  canvas.setPointerCapture(press.pointerId);
  canvas.addEventListener("pointermove", move, options);
  canvas.addEventListener("pointerup", release, options);
  canvas.addEventListener("lostpointercapture", () => gesture.abort(), options);
}

/**
 * @param {Plot} plot
 * @param {State} state
 * @param {KeyboardEvent} key
 */
function pressKey(plot, state, key) {
  // A menu keeps the focus after a choice, and needs only the arrow keys.
  const inputs = key.key.startsWith("Arrow") ? "select, [type=search]" : "[type=search]";
  const isTyping = key.target instanceof Element && key.target.matches(inputs);
  if (state.now.tab !== "timeline" || isTyping || key.defaultPrevented) return;
  if (key.ctrlKey || key.metaKey || key.altKey || document.querySelector(":popover-open")) return;
  /** @type {[keys: string[], action: () => void][]} */
  const bindings = [
    [["+", "=", "w"], () => state.zoom(2)],
    [["-", "_", "s"], () => state.zoom(0.5)],
    [["arrowleft", "a"], () => state.pan(-0.2)],
    [["arrowright", "d"], () => state.pan(0.2)],
    [["arrowup"], () => plot.element.scrollBy(0, -60)],
    [["arrowdown"], () => plot.element.scrollBy(0, 60)],
    [["0"], () => state.frame(state.whole)],
    [["f"], () => frameSelection(state)],
    [["n"], () => stepThrough(state, 1)],
    [["p"], () => stepThrough(state, -1)],
    [["escape"], () => state.set({ event: NO_EVENT, range: null })],
  ];
  const binding = bindings.find(([keys]) => keys.includes(key.key.toLowerCase()));
  if (!binding) return;
  key.preventDefault();
  binding[1]();
}
