// Remembers where the reader was on a page, in its entry of the history, for when they come back.
import { byId } from './dom.js';

history.scrollRestoration = 'manual';

addEventListener('click', (event) => {
  const href = /** @type {Element} */ (event.target).closest('a')?.getAttribute('href');
  if (href) history.replaceState({ top: scrollY, href }, '');
});

/** Goes to where the reader left the page or, on a first visit, to its top. */
export function restorePlace() {
  const { top = 0, href } = history.state ?? {};
  const followed = [...byId('view').querySelectorAll('a')].find((a) => a.getAttribute('href') === href);
  (followed ?? byId('view')).focus({ preventScroll: true });
  scrollTo(0, top);
}
