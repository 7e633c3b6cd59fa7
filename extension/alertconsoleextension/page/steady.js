// Keeps a refresh from bringing another row under the pointer or the focus, where it would get the
// click that was meant for the first.
import { patch } from './dom.js';
import { toast } from './toast.js';

// Nobody can have aimed at a button that has been under the pointer for less than this.
const reactionTime = 600;

let pointer = { x: -1, y: -1 };
/** @type {{button?: Element | null, at: number}} */
let arrival = { at: 0 };

const buttonUnderPointer = () => document.elementFromPoint(pointer.x, pointer.y)?.closest('button');

/** The rows under the pointer and the keyboard's focus, and those above them. */
function rowsInUse() {
  /** @type {Set<Node>} */
  const pinned = new Set();
  for (const used of document.querySelectorAll('.rows > li:is(:hover, :has(:focus-visible))')) {
    for (let row = /** @type {Element | null} */ (used); row; row = row.previousElementSibling) pinned.add(row);
  }
  return pinned;
}

/** Gives a page that is shown already its fresh content. @param {Node} parent @param {Child} content */
export function patchSteadily(parent, content) {
  const before = buttonUnderPointer();
  patch(parent, content, rowsInUse());
  // Something above the list may still have grown or shrunk.
  const after = buttonUnderPointer();
  if (after !== before) arrival = { button: after, at: performance.now() };
}

addEventListener('pointermove', ({ clientX, clientY }) => { pointer = { x: clientX, y: clientY }; });

addEventListener('click', (event) => {
  const button = /** @type {Element} */ (event.target).closest('button');
  if (!button) return;
  const isSecondClick = event.detail > 1;
  const hasJustArrived = event.detail === 1 && button === arrival.button && event.timeStamp - arrival.at < reactionTime;
  if (hasJustArrived) toast({ text: 'That button had just moved under the pointer, so nothing was done.', tone: 'warn' });
  if (isSecondClick || hasJustArrived || button.closest('.gone')) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true });

// A key that is held down would press a button again and again.
addEventListener('keydown', (event) => {
  if (event.repeat && event.key === 'Enter' && event.target instanceof HTMLButtonElement) event.preventDefault();
});
