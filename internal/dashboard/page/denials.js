// What was denied, and the grant that would allow it.

import { preview, save } from "./api.js";
import { ask } from "./dialog.js";
import { button, h } from "./dom.js";
import { clock, nameOf, serverName, short, tag, times } from "./words.js";

/** @typedef {import("./api.js").Denial} Denial */

/** @param {Denial} denial */
function allow(denial) {
  return ask(`Allow this for ${nameOf(denial)}?`, async () => {
    const { id, file, changes, after, warnings } = await preview(denial.id);
    if (changes.length === 0) return { body: [h("p", "", h("code", "", short(file)), " has that already.")] };
    return {
      body: [
        h("p", "", "This is the whole change to ", h("code", "", short(file)), ":"),
        h("pre", "", h("span", "", denial.server + ":"),
          ...changes.flatMap(({ key, value, adds }) => [h("span", "", `  ${key}:`), h("span", "added", `+   ${adds ? "- " : ""}${value}`)])),
        after && h("p", "", "The server will then have:"),
        after && h("pre", "", h("span", "", after.trimEnd())),
        ...warnings.map((warning) => h("p", "warning", warning)),
        h("p", "quiet", "The server chose this target, and will be able to send it anything that it can read."),
      ],
      choices: [{ label: "Allow", className: "primary", act: () => save(id), done: `Allowed for ${nameOf(denial)}.` }],
    };
  });
}

/** @param {Denial} denial */
function nextStep({ offer, remedy }) {
  if (!offer) return remedy && h("p", "quiet", remedy);
  return !offer.file && !offer.granted && h("p", "quiet", "To allow it, add ", h("code", "flag", offer.flag), " to its command line.");
}

/** @param {Denial} denial */
export function drawDenial(denial) {
  const { offer, what, reason } = denial;
  return h("li", "item",
    h("div", "",
      h("p", "line", serverName(denial), what && h("code", offer?.granted ? "" : "blocked", what), times(denial.count)),
      h("p", "quiet", clock(denial.time), " · ", reason),
      nextStep(denial)),
    offer?.granted ? tag("now allowed", "good") : offer?.file && button("Allow…", "", () => allow(denial), `Allow ${what} for ${nameOf(denial)}`));
}
