// What someone without a session sees. The address stays, so a shared link leads on afterwards.

import { h, patch } from "./dom.js";
import { sentence } from "./format.js";
import { messageOf, signInByToken } from "./hub.js";

/** @param {import("./visit.js").Visit} visit @param {string} why @param {() => void} onSignedIn */
export function showSignIn(visit, why, onSignedIn) {
  const problem = h("p", { class: "notice bad", role: "alert", hidden: !why }, sentence(why));
  const token = h("input", {
    type: "password",
    name: "token",
    autocomplete: "off",
    required: true,
  });
  const form = h(
    "form",
    { class: "filters" },
    h("label", {}, "Token", token),
    h("button", { type: "submit" }, "Sign in"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    signInByToken(token.value.trim()).then(onSignedIn, (error) => {
      patch(problem, sentence(messageOf(error)));
      problem.hidden = false;
    });
  });
  visit.begin(
    "Sign in",
    h(
      "div",
      { class: "sign-in card" },
      h("h1", {}, "Sign in"),
      problem,
      h("p", {}, "Run ", h("code", {}, "berthctl dashboard"), ", which opens this page as you."),
      h("p", {}, "Or give a token: one of the hub's, or one that the management cluster knows."),
      form,
    ),
  );
}
