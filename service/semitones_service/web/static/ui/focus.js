// Keeping the keyboard's place when elements are made anew.

const identity = (element) =>
  `${element.tagName} ${element.dataset.key ?? element.ariaLabel ?? element.textContent}`;

/** Makes a `change` to what `place` holds. If that removes the focused element, its twin takes over. */
export function keepingFocus(place, change) {
  const active = document.activeElement;
  const wasInside = place.contains(active);
  change();
  if (wasInside && (document.activeElement !== active || !active.checkVisibility())) refocus(active, place);
}

/** Focus `element`; or, if it is gone, the one like it in `place`; or what is left of `place`. */
export function refocus(element, place) {
  const alike = [...place.querySelectorAll(element.tagName)].filter(
    (other) => identity(other) === identity(element),
  );
  const twin = [element, ...alike].find((each) => each.checkVisibility());
  twin?.focus({ preventScroll: true });
  if (!twin || document.activeElement !== twin) land(place);
}

/** Focus a region, so that Tab goes on from its start. */
export function land(place) {
  let region = place;
  while (region && !(region.hasChildNodes() && region.checkVisibility())) region = region.parentElement;
  if (!region) return;
  if (!region.hasAttribute("tabindex")) region.tabIndex = -1;
  region.focus({ preventScroll: true });
}
