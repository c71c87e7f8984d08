// Every page works without this file. It adds what only a script can.

// The link has the token, and lies outside the session's folder, for which the cookie is set.
const session = new URL(document.currentScript.src).pathname.match(/^\/~\w+/)?.[0];
if (session) {
  const address = new URL(location.href);
  address.searchParams.delete("token");
  address.pathname = session + address.pathname.replace(/^\/~\w+/, "");
  history.replaceState(null, "", address);
  try {
    localStorage.setItem("session", session); // For locked.js.
  } catch {} // The browser's settings forbid it.
}

// A form is sent once, and the page holds still until its answer comes.
const sending = () => document.querySelector("[aria-busy]");

addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (sending()) event.preventDefault();
  else (event.submitter ?? event.target).setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => sending()?.removeAttribute("aria-busy"));

document.addEventListener("htmx:before:request", (event) => {
  if (event.target.matches?.("[data-refresh]") && (document.hidden || sending())) event.preventDefault();
});
const WHY_STALE = {
  0: "The server does not answer, so this page may be out of date.",
  401: "The server has been started again, so this page is out of date. Open the link that it printed.",
  404: "What this page shows has been deleted.",
};
document.addEventListener("htmx:finally:request", ({ target, detail }) => {
  if (target.matches?.("[data-refresh]") && !document.hidden && !sending()) {
    const [banner, status] = [document.getElementById("offline"), detail.ctx.response?.status ?? 0];
    const why = WHY_STALE[status] ?? "This page could not be brought up to date. Reload it to see why.";
    banner.hidden = status === 200;
    if (!banner.hidden && banner.textContent !== why) banner.textContent = why; // Read out once.
  }
});

// The plan follows the run while the slider is at its end, and stays put anywhere else.
function holdPlan() {
  const slider = document.getElementById("slider");
  if (!slider) return;
  document.getElementById("frame").textContent = `Frame ${slider.value} of ${slider.max}`;
  document.getElementById("plan").toggleAttribute("hx-morph-skip", slider.value !== slider.max);
}

holdPlan();
addEventListener("input", holdPlan);
document.addEventListener("htmx:after:swap", () => {
  const slider = document.querySelector("#plan:not([hx-morph-skip]) #slider");
  if (slider) slider.value = slider.max;
});
